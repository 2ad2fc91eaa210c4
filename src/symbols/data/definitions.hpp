// Finds what a unit only declares: a global variable, or a record's members.
#pragma once

#include <map>
#include <set>
#include <string>

#include "symbols/dies.hpp"

namespace whystall {

class Definitions {
 public:
  explicit Definitions(Dwarf* dwarf) : dwarf_{dwarf} {}

  // `user` is an entry of the unit that is searched first.
  std::optional<Dwarf_Die> variable(u64 address, std::string_view symbol, std::optional<Dwarf_Die> user);
  // Nothing if different records have its name, or if it is inside a class.
  std::optional<Dwarf_Die> record(Dwarf_Die declaration);

 private:
  using Namespace = u32;  // 0 is the global one
  using QualifiedName = std::pair<Namespace, std::string_view>;

  void add_unit(Dwarf_Die unit, bool with_functions);
  void add_scope(Dwarf_Die& scope, Namespace in, int depth, bool with_functions, DieWalk& walk);
  void add_record(Dwarf_Die& record, Namespace in);
  void add_variable(Dwarf_Die& variable);
  void add_other_units();

  Dwarf* dwarf_;
  std::set<std::pair<const void*, bool>> read_units_;
  bool has_other_units_ = false;
  std::map<u64, Dwarf_Die> variables_;
  std::map<std::pair<const void*, std::string_view>, Dwarf_Die> declared_;  // by unit and symbol
  std::map<QualifiedName, Namespace> namespaces_;
  std::map<QualifiedName, std::optional<Dwarf_Die>> records_;
  std::map<const void*, Namespace> declared_records_;
};

}  // namespace whystall
