// From the tallies of counters to the values of the metrics that were measured together.
#pragma once

#include "model/counts.hpp"

namespace whystall {

// What the counters read during some stretch of time.
struct TreeInputs {
  const std::vector<Tally>& tallies;
  double duration_s = 0;
  std::optional<double> tsc_hz;
  bool sums_runs = false;            // the tallies are sums over the runs, and the duration is that of one
  std::span<const Batch> batches{};  // for margins
};

// The TSC's rate is the one that was counted, or else the one that whystall's own process saw.
TreeInputs inputs_of(const Counts& counts, const std::vector<Tally>& tallies, double duration_s);

struct StageValue {
  std::optional<double> value;
  double coverage = 1;   // the least share of the time that one of its events was counted
  double counted_s = 0;  // and that time
  bool is_exact = true;  // none of its events was multiplexed
};

// One for each of the stage's metrics.
std::vector<StageValue> evaluate_stage(const MetricTree& tree, const Stage& stage, const TreeInputs& inputs);

}  // namespace whystall
