// From tallies to a tree and its other metrics.
#pragma once

#include "counting/metric_plan.hpp"
#include "measure/batches.hpp"

namespace whystall {

struct Tree {
  std::vector<Node> nodes;
  std::vector<MetricValue> metrics;
  double counted_s = 0;  // how long its first stage was enabled, summed over threads or CPUs
};

struct TreeInputs {
  const std::vector<Tally>& tallies;
  double duration_s = 0;
  std::optional<double> tsc_hz;
  const Batches* batches = nullptr;  // for margins
};

// Stages that never ran are left out.
Tree tree_of(Analysis& analysis, const TreeInputs& inputs);
// The batches in which that stage ran.
std::vector<const Batches::Batch*> batches_of(const Stage& stage, const Batches& batches);
// By how many points level 1 differed from its whole value while some other stage ran.
double phase_shift(Analysis& analysis, const TreeInputs& inputs);

}  // namespace whystall
