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

void Definitions::add_record(Dwarf_Die& record, Namespace in) {
  if (dwarf_hasattr(&record, DW_AT_declaration) != 0) {
    declared_records_[record.addr] = in;
    return;
  }
  // GCC may define it outside its namespace.
  if (const std::optional<Dwarf_Die> declaration = referred_by(record, DW_AT_specification)) {
    const auto declared = declared_records_.find(declaration->addr);
    if (declared == declared_records_.end()) return;
    in = declared->second;
  }
  std::optional<Dwarf_Die>& known = records_.try_emplace({in, name_of(record)}, record).first->second;
  const auto differs_in = [&](unsigned attribute) {
    return number_of(*known, attribute) != number_of(record, attribute);
  };
  if (known && (differs_in(DW_AT_byte_size) || differs_in(DW_AT_decl_line))) known.reset();
}

void Definitions::add_scope(Dwarf_Die& scope, Namespace in, int depth, bool with_functions, DieWalk& walk) {
  walk.each_new_child(scope, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_variable) add_variable(child);
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) add_record(child, in);
    const bool is_inner = tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_common_block ||
                          (with_functions && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block));
    if (!is_inner || depth >= deepest_nesting) return;
    const auto inner = namespaces_.try_emplace({in, name_of(child)}, static_cast<Namespace>(namespaces_.size() + 1));
    add_scope(child, inner.first->second, depth + 1, with_functions, walk);
  });
}

void Definitions::add_unit(Dwarf_Die unit, bool with_functions) {
  if (DieWalk walk; read_units_.insert({unit.cu, with_functions}).second) add_scope(unit, 0, 0, with_functions, walk);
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

std::optional<Dwarf_Die> Definitions::record(Dwarf_Die declaration) {
  if (Dwarf_Die unit; dwarf_diecu(&declaration, &unit, nullptr, nullptr) != nullptr) add_unit(unit, false);
  const auto declared = declared_records_.find(declaration.addr);
  if (declared == declared_records_.end() || name_of(declaration).empty()) return std::nullopt;
  add_other_units();
  const auto found = records_.find({declared->second, name_of(declaration)});
  return found == records_.end() ? std::nullopt : found->second;
}

}  // namespace whystall
