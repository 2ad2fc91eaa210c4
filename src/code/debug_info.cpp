#include "code/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <filesystem>

#include "code/names.hpp"

namespace whystall {
namespace {

constexpr int deepest_nesting = 256;

const char* text_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  return dwarf_formstring(dwarf_attr_integrate(&die, attribute, &found));
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, attribute, &found), &number);
  return number;
}

std::string function_name(Dwarf_Die& die) {
  // Only a C++ or Rust linkage name adds anything: the scopes.
  const char* linkage = text_of(die, DW_AT_linkage_name);
  const char* name = linkage != nullptr && linkage[0] == '_' && linkage[1] == 'Z' ? linkage : text_of(die, DW_AT_name);
  return name == nullptr ? "" : plain_function_name(name);
}

std::string full_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return {};
  const char* folder = text_of(unit, DW_AT_comp_dir);
  const bool is_relative_to_folder = folder != nullptr && folder[0] == '/';
  return (is_relative_to_folder ? std::filesystem::path{folder} / file : file).lexically_normal();
}

// Adds the function and the inlined calls that hold `address`, outermost first. A function may lie inside any
// scope, even inside another function that does not hold the address, as a lambda does.
bool find_scopes(Dwarf_Die& parent, u64 address, int depth, std::vector<Dwarf_Die>& scopes) {
  Dwarf_Die child;
  if (depth > deepest_nesting || dwarf_child(&parent, &child) != 0) return false;
  do {
    const int tag = dwarf_tag(&child);
    const bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if (is_code && dwarf_haspc(&child, address) > 0) {
      scopes.push_back(child);
      find_scopes(child, address, depth + 1, scopes);
      return true;
    }
    const bool may_nest = tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                          tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_enumeration_type;
    if ((tag == DW_TAG_lexical_block || (may_nest && scopes.empty())) && find_scopes(child, address, depth + 1, scopes))
      return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

std::vector<SourcePlace> frames_in(Dwarf_Die& unit, u64 address) {
  SourcePlace place;
  if (Dwarf_Line* line = dwarf_getsrc_die(&unit, address)) {
    place.file = full_path(unit, dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &place.line);
  }
  std::vector<Dwarf_Die> scopes;
  find_scopes(unit, address, 0, scopes);
  if (scopes.empty()) return {place};
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  std::vector<SourcePlace> frames;
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    place.function = function_name(*scope);
    frames.push_back(place);
    // An inlined call holds the place in its caller.
    place.file = full_path(
        unit, dwarf_filesrc(files, static_cast<std::size_t>(number_of(*scope, DW_AT_call_file)), nullptr, nullptr));
    place.line = static_cast<int>(number_of(*scope, DW_AT_call_line));
  }
  return frames;
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file, const std::string& path) : own_{file.handle()} {
  if (!file.has_section(".debug_info")) separate_ = find_debug_file(file, path);
  if (separate_) functions_ = separate_->functions();
  if (functions_.empty()) functions_ = file.functions();
}

Dwarf* DebugInfo::dwarf() {
  if (!dwarf_)
    dwarf_.emplace(dwarf_begin_elf(separate_ ? separate_->handle() : own_, DWARF_C_READ, nullptr), dwarf_end);
  return dwarf_->get();
}

const Symbol* DebugInfo::function_at(u64 address) const {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &Symbol::address);
  if (after == functions_.begin()) return nullptr;
  const Symbol& symbol = *std::prev(after);
  return address - symbol.address < symbol.size ? &symbol : nullptr;
}

// Clang writes no .debug_aranges, so ask the units themselves.
std::optional<u64> DebugInfo::unit_at(u64 address) {
  if (!units_) {
    units_.emplace();
    Dwarf_Die die;
    for (Dwarf_CU* unit = nullptr;
         dwarf() != nullptr && dwarf_get_units(dwarf(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
      Dwarf_Addr base = 0;
      Dwarf_Addr start = 0;
      Dwarf_Addr end = 0;
      for (ptrdiff_t next = 0; die.addr != nullptr && (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
        if (start > 1)
          units_->push_back({start, end, dwarf_dieoffset(&die)});  // the linker puts discarded code at 0 or 1
      }
    }
    std::ranges::stable_sort(*units_, {}, &UnitRange::start);
  }
  const auto after = std::ranges::upper_bound(*units_, address, {}, &UnitRange::start);
  if (after == units_->begin() || address >= std::prev(after)->end) return std::nullopt;
  return std::prev(after)->unit;
}

std::vector<SourcePlace> DebugInfo::frames_at(u64 address) {
  std::vector<SourcePlace> frames(1);
  Dwarf_Die unit;
  if (const std::optional<u64> offset = unit_at(address); offset && dwarf_offdie(dwarf(), *offset, &unit) != nullptr) {
    frames = frames_in(unit, address);
  }
  // A symbol has the scopes that DWARF leaves out for a function that is local to its file.
  const Symbol* symbol = function_at(address);
  std::string& outermost = frames.back().function;
  if (symbol != nullptr && (outermost.empty() || symbol->name.starts_with("_Z") || outermost.starts_with("__"))) {
    outermost = plain_function_name(symbol->name);
  }
  return frames;
}

}  // namespace whystall
