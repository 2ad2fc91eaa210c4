// Reading DWARF's entries. Any of them may be damaged, and references may go round in circles.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <functional>
#include <optional>
#include <string_view>

#include "base/numbers.hpp"

namespace whystall {

constexpr int deepest_nesting = 256;

// Null if it has none.
inline const char* text_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  return dwarf_formstring(dwarf_attr_integrate(&die, attribute, &found));
}

inline std::string_view name_of(Dwarf_Die& die) {
  const char* name = text_of(die, DW_AT_name);
  return name == nullptr ? "" : name;
}

// 0 if it has none.
inline Dwarf_Word number_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, attribute, &found), &number) == 0 ? number : 0;
}

inline std::optional<Dwarf_Die> referred_by(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die other;
  return dwarf_formref_die(dwarf_attr_integrate(&die, attribute, &found), &other) != nullptr ? std::optional{other}
                                                                                             : std::nullopt;
}

template <class Visit>
void each_child(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) visit(child);
}

// For a walk down the tree. A damaged sibling link can lead to an entry again, which would double the work at each
// level.
class DieWalk {
 public:
  template <class Visit>
  void each_new_child(Dwarf_Die& parent, Visit visit) {
    each_child(parent, [&](Dwarf_Die& child) {
      if (!std::less{}(last_, child.addr)) return;
      last_ = child.addr;
      visit(child);
    });
  }

 private:
  void* last_ = nullptr;
};

// With -gsplit-dwarf a unit is only a skeleton with the line table. Its entries are in a .dwo file, which may be
// missing.
inline std::optional<Dwarf_Die> entries_of(const Dwarf_Die& unit) {
  u8 type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  if (type != DW_UT_skeleton) return unit;
  return split.addr != nullptr ? std::optional{split} : std::nullopt;
}

enum class Language : u8 { c, fortran, rust };

inline Language language_of(Dwarf_Die& die) {
  Dwarf_Die unit;
  switch (dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr ? dwarf_srclang(&unit) : 0) {
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08: return Language::fortran;
    case DW_LANG_Rust: return Language::rust;
    default: return Language::c;
  }
}

}  // namespace whystall
