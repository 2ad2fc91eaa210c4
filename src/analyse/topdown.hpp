// From readings to top-down trees. The parts have no verdicts yet.
#pragma once

#include "model/counts.hpp"

namespace whystall {

struct Topdown {
  double elapsed_s = 0;     // of one run
  std::vector<Part> types;  // one for each type of core that has metrics, the busiest first; never empty
  std::vector<Part> parts;  // intervals, types of core, then threads or CPUs
  std::map<std::string, Part> regions;
  std::vector<Count> counts;
  double phase_shift = 0;  // the largest of the trees
};

// `counts` must have a tree.
Topdown topdown_of(const Counts& counts);

}  // namespace whystall
