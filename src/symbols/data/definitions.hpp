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
  // Nothing if records of different sizes have the name.
  std::optional<Dwarf_Die> record(std::string_view name);

 private:
  void add_unit(Dwarf_Die unit, bool with_functions);
  void add_scope(Dwarf_Die& scope, int depth, bool with_functions);
  void add_variable(Dwarf_Die& variable);
  void add_other_units();

  Dwarf* dwarf_;
  std::set<std::pair<const void*, bool>> read_units_;
  bool has_other_units_ = false;
  std::map<u64, Dwarf_Die> variables_;
  std::map<std::pair<const void*, std::string_view>, Dwarf_Die> declared_;  // by unit and symbol
  std::map<std::string_view, std::optional<Dwarf_Die>> records_;
};

}  // namespace whystall
