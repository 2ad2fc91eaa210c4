// From tallies to a top-down tree and its other metrics.
#pragma once

#include "pmu/metrics/stage_values.hpp"

namespace whystall {

struct TreeValues {
  std::vector<Node> nodes;
  std::vector<MetricValue> metrics;
  double counted_s = 0;  // how long its first stage was enabled, summed over threads or CPUs
};

// Stages that never ran are left out.
TreeValues values_of(const MetricTree& tree, const TreeInputs& inputs);
// By how many points level 1 differed from its whole value while some other stage ran.
double phase_shift(const MetricTree& tree, const TreeInputs& inputs);

}  // namespace whystall
