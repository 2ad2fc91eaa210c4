// From a code back to names.
#pragma once

#include "pmu/events/event.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

struct Decoded {
  std::vector<Entry> exact;      // the best source's first, and deprecated ones last
  std::optional<Entry> nearest;  // if there is none: the event that differs least
  std::string modifiers;         // which turn that into the code, such as ":c1:i1"
  bool is_known = false;         // the vendor defines its event number and unit mask, or the masks that it combines
};

// For an encoding that has a code.
Decoded decode(Sources& sources, const Encoding& encoding);
// Without the bits that the kernel sets itself or drops.
Config effective_code(const Encoding& encoding);

}  // namespace whystall
