// DWARF's types as plain data. Each is read when it is first needed.
#pragma once

#include <deque>
#include <vector>

#include "symbols/data/definitions.hpp"

namespace whystall {

// The default is `void`, or whatever could not be read.
enum class TypeId : u32 {};

struct DataType {
  enum class Kind : u8 { opaque, scalar, pointer, reference, array, record, alternatives };

  struct Member {
    std::string name;  // empty for a library's own, such as the pointers inside a vector
    TypeId type{};
    u64 offset = 0;
    u64 bytes = 0;
  };

  Kind kind = Kind::opaque;
  std::string name{};
  u64 bytes = 0;  // 0 if unknown
  u64 alignment = 1;
  TypeId element{};               // or what it points to
  std::vector<Member> members{};  // by offset, with those of its base classes

  [[nodiscard]] bool points() const { return kind == Kind::pointer || kind == Kind::reference; }
};

class DataTypes {
 public:
  explicit DataTypes(Definitions& definitions) : definitions_{definitions}, entries_(1) {}

  // Of a variable, a member or a function's result.
  TypeId type_of(Dwarf_Die& die);
  TypeId add(DataType type);
  // The reference stays valid.
  const DataType& at(TypeId id);

 private:
  struct Entry {
    DataType type;
    std::optional<Dwarf_Die> unread{};
  };

  DataType read(Dwarf_Die die);
  DataType read_array(Dwarf_Die& die);
  void add_member(Dwarf_Die& die, bool is_wrapper, DataType& record);
  void add_members(Dwarf_Die& scope, int depth, DataType& record);
  void see_through_rust_vector(Dwarf_Die& die, DataType& vector);

  Definitions& definitions_;
  std::deque<Entry> entries_;
  std::map<const void*, TypeId> ids_;
  int depth_ = 0;
};

// `vector<int>` for `vector<int, std::allocator<int> >`.
std::string plain_type_name(std::string_view name);

}  // namespace whystall
