// From readings to top-down trees. The parts have no verdicts yet.
#pragma once

#include "model/counts.hpp"

namespace whystall {

struct Topdown {
  double elapsed_s = 0;     // of one run
  std::vector<Part> types;  // by type of core; never empty. Those with a tree come first, then the busiest
  std::vector<Part> parts;  // intervals, types of core, then threads or CPUs
  std::map<std::string, Part> regions;
  std::vector<Count> counts;
  double phase_shift = 0;  // by how many points level 1 moved while deeper levels were counted
};

// `counts` must have a tree.
Topdown topdown_of(const Counts& counts);

}  // namespace whystall
