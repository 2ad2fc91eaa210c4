// Ties a function's variables to the values that its code computes.
#pragma once

#include "isa/flow/value_flow.hpp"
#include "symbols/data/paths.hpp"
#include "symbols/data/variables.hpp"

namespace whystall {

// At some point of the function, this value is the address of that data.
struct Binding {
  Linear address;
  Referent data;
  const LocalVariable* variable = nullptr;
  bool is_from_merge = false;  // it holds where the value arises from a merge, as at the top of a loop
};

class Bindings {
 public:
  // It makes the flow follow stack slots.
  Bindings(ValueFlow& flow, FunctionVariables variables, DataTypes& types);
  Bindings(const Bindings&) = delete;
  Bindings& operator=(const Bindings&) = delete;

  [[nodiscard]] Language language() const { return function_.language; }
  // Those whose addresses are counted from an unknown; the outer scopes' first.
  [[nodiscard]] std::span<const Binding> on(Unknown unknown) const;
  // Of those that are the unknown itself. Null if there is none.
  [[nodiscard]] const Binding* best_for(Unknown unknown) const;
  // The variable in the stack frame that an item's access falls into.
  std::optional<Reached> in_frame(u32 item, const Linear& address, u64 bytes);

 private:
  struct Place {
    const LocalVariable* variable = nullptr;
    const VariablePlace* place = nullptr;
  };

  std::optional<Linear> evaluate(const LocationSteps& steps, u32 item, bool may_use_frame = true);
  [[nodiscard]] bool is_in_frame(const VariablePlace& place) const;
  [[nodiscard]] bool may_change(const VariablePlace& place, u32 item) const;
  std::optional<Referent> pointer_in(const Place& held);
  void bind(const Place& held);

  ValueFlow& flow_;
  FunctionVariables function_;
  DataTypes& types_;
  std::vector<Place> frame_;
  std::map<Unknown, std::vector<Binding>> by_unknown_;
  std::size_t looks_ = 0;
};

bool is_in_scope(const LocalVariable& variable, u64 address);
// The access of so many bytes at an address, counted from another.
Stretch stretch_of(const Linear& distance, u64 bytes);

}  // namespace whystall
