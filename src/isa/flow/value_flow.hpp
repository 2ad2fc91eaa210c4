// Follows integers through a function's registers and stack slots, to say where each address comes from.
// The function is put into SSA form as far as it is asked about, and its loops are solved optimistically.
#pragma once

#include <functional>
#include <map>

#include "isa/flow/function_code.hpp"
#include "isa/flow/linear.hpp"

namespace whystall {

// Where an unknown comes from.
struct Provenance {
  enum class Kind : u8 {
    entry,    // register `detail`, as the function was called
    load,     // by the item, of the word `detail` bytes into its operand
    call,     // the first result of the item
    merge,    // of different values, where paths meet or a conditional move picks one
    address,  // `detail` is a constant address in the module
    other
  };

  Kind kind = Kind::other;
  u32 item = 0;
  u64 detail = 0;
};

class ValueFlow {
 public:
  explicit ValueFlow(FunctionCode code);

  // Follows values through the stack too. The loads that `is_named` accepts stay unknowns: they read a variable that
  // other code may have changed. The unknowns of earlier answers lose their meaning.
  void follow_slots(const std::function<bool(u32 item, const Linear& address)>& is_named);

  [[nodiscard]] const FunctionCode& code() const { return code_; }
  // Before the item runs.
  Linear register_at(u32 item, u8 id);
  std::optional<Linear> slot_at(u32 item, const Linear& address);
  Linear entry_value(u8 id);
  // Of its memory operand.
  Linear address_at(u32 item);
  // Where its base register is one of a few fixed distances from one value, as after `p = left ? &a->x : &a->y`: the
  // address in each case. Else empty.
  std::vector<Linear> address_choices(u32 item);
  [[nodiscard]] bool writes(u32 item, u8 id) const { return writers_.contains({id, item}); }

  [[nodiscard]] Provenance provenance_of(Unknown unknown) const { return node(unknown).provenance; }
  [[nodiscard]] std::vector<Linear> merged_into(Unknown unknown) const;

 private:
  // A register's number, or from `first_slot` on a word of the stack.
  using Holder = u32;
  static constexpr Holder first_slot = 128;

  struct Node {
    Provenance provenance;
    const Assignment* assignment = nullptr;
    std::optional<Holder> merges{};
    std::vector<Unknown> inputs{};
    std::vector<Unknown> users{};
    std::optional<Linear> value{};  // none until a path that leads to it is seen
    bool is_unknown = false;        // for good: its value is itself
    bool is_linked = false;
  };

  [[nodiscard]] const Node& node(Unknown id) const { return nodes_[static_cast<u32>(id)]; }
  Node& node(Unknown id) { return nodes_[static_cast<u32>(id)]; }
  Unknown add(Node made);
  Unknown leaf(Provenance provenance);
  void add_register_writers();
  void add_slot_writers(u32 item, const Linear& address);
  Unknown reaching(u32 item, Holder holder);
  Unknown leaving(u32 item, Holder holder);
  Unknown input(u32 item, u8 id, i64 constant);
  void link(Unknown id);
  [[nodiscard]] std::optional<Linear> evaluate(Unknown id, bool& is_lost) const;
  void forget_users(Unknown id, std::vector<Unknown>& work);
  Linear solved(Unknown id);

  FunctionCode code_;
  std::vector<Node> nodes_;
  std::map<std::tuple<Provenance::Kind, u32, u64>, Unknown> leaves_;
  std::map<std::pair<Holder, u32>, Unknown> writers_;  // by item
  std::map<std::pair<Holder, u32>, Unknown> merges_;   // by the start of a block
  std::vector<u32> block_starts_;                      // by item
  std::map<std::pair<Unknown, i64>, Holder> slots_;    // by their addresses
  std::map<std::pair<u32, u8>, Holder> reloads_;       // by item and word
  std::size_t steps_ = 0;
};

}  // namespace whystall
