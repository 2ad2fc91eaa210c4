// What data/recipes.txt and data/events.txt say about a type of core.
#pragma once

#include "base/table.hpp"
#include "machine/platform.hpp"
#include "pmu/events/entry.hpp"
#include "pmu/events/terms.hpp"

namespace whystall {

struct Recipe {
  Record values;                     // with those that it takes from others
  std::vector<std::string> lineage;  // its name, the one it is like, and so on
  std::vector<Entry> events;
  Pmu usual_pmu;

  [[nodiscard]] std::string_view operator[](std::string_view key) const { return value_of(values, key); }
  [[nodiscard]] const Entry* event(std::string_view name) const;
  // Whether libpfm4 is known to encode that name otherwise than the vendor.
  [[nodiscard]] bool doubts(std::string_view name) const;
  // Whether a list such as "nehalem+ !icelake" takes it in.
  [[nodiscard]] bool is_among(std::string_view list) const;
};

Recipe recipe_for(const CoreType& core);
// Such as "event=config:0-7 umask=config:8-15".
std::vector<Format> parse_formats(std::string_view text);
// Whether the architecture defines this core event, rather than one model.
bool is_architectural(const Entry& entry, Vendor vendor);
// The numbers that Arm reserves for events that mean the same on every core.
constexpr bool is_common_arm_event(u64 code) {
  return code < 0x40 || (code >= 0x4000 && code < 0x4040) || (code >= 0x8000 && code < 0xC000);
}

}  // namespace whystall
