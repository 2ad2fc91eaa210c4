#include "symbols/data/definitions.hpp"

#include <utility>

namespace whystall {
namespace {

// No index is sure to be there, so units are searched one by one. A large program is searched only in part.
constexpr u64 most_searched_bytes = 24 * mib;

std::optional<u64> fixed_address(Dwarf_Die& variable) {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation(dwarf_attr(&variable, DW_AT_location, &location), &operations, &count) != 0 || count != 1)
    return std::nullopt;
  if (operations->atom == DW_OP_addr) return operations->number;
  Dwarf_Attribute indexed;
  Dwarf_Addr address = 0;
  const bool is_indexed = operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index;
  if (!is_indexed || dwarf_getlocation_attr(&location, operations, &indexed) != 0 ||
      dwarf_formaddr(&indexed, &address) != 0)
    return std::nullopt;
  return address;
}

}  // namespace

void Definitions::add_variable(Dwarf_Die& variable) {
  if (const std::optional<u64> address = fixed_address(variable)) {
    variables_.try_emplace(*address, variable);
  } else if (dwarf_hasattr(&variable, DW_AT_declaration) != 0) {
    const char* linkage = text_of(variable, DW_AT_linkage_name);
    declared_.try_emplace({variable.cu, linkage != nullptr ? linkage : name_of(variable)}, variable);
  }
}

void Definitions::add_scope(Dwarf_Die& scope, int depth, bool with_functions) {
  each_child(scope, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    const bool is_record = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
    if (tag == DW_TAG_variable) add_variable(child);
    if (is_record && dwarf_hasattr(&child, DW_AT_declaration) == 0) {
      std::optional<Dwarf_Die>& known = records_.try_emplace(name_of(child), child).first->second;
      if (known && dwarf_bytesize(&*known) != dwarf_bytesize(&child)) known.reset();
    }
    const bool is_inner = tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_common_block ||
                          (with_functions && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block));
    if (is_inner && depth < deepest_nesting) add_scope(child, depth + 1, with_functions);
  });
}

void Definitions::add_unit(Dwarf_Die unit, bool with_functions) {
  if (read_units_.insert({unit.cu, with_functions}).second) add_scope(unit, 0, with_functions);
}

void Definitions::add_other_units() {
  if (dwarf_ == nullptr || std::exchange(has_other_units_, true)) return;
  constexpr u64 split_unit_bytes = 256 * kib;  // as a rule
  u64 elsewhere = 0;
  Dwarf_Die unit;
  for (Dwarf_CU* each = nullptr; dwarf_get_units(dwarf_, each, &each, nullptr, nullptr, &unit, nullptr) == 0;) {
    if (unit.addr == nullptr) continue;
    if (dwarf_dieoffset(&unit) + elsewhere > most_searched_bytes) break;
    const std::optional<Dwarf_Die> entries = entries_of(unit);
    if (entries) add_unit(*entries, false);
    elsewhere += entries && entries->addr != unit.addr ? split_unit_bytes : 0;
  }
}

std::optional<Dwarf_Die> Definitions::variable(u64 address, std::string_view symbol, std::optional<Dwarf_Die> user) {
  Dwarf_Die unit{};
  if (user && dwarf_diecu(&*user, &unit, nullptr, nullptr) != nullptr) add_unit(unit, true);
  if (!variables_.contains(address)) {
    if (const auto declared = declared_.find({unit.cu, symbol}); declared != declared_.end()) return declared->second;
    add_other_units();
  }
  const auto found = variables_.find(address);
  return found == variables_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<Dwarf_Die> Definitions::record(std::string_view name) {
  add_other_units();
  const auto found = records_.find(name);
  return found == records_.end() || name.empty() ? std::nullopt : found->second;
}

}  // namespace whystall
