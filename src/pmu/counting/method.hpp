// The choice between counters and samples.
#pragma once

#include "pmu/counting/stat_plan.hpp"
#include "pmu/counting/targets.hpp"

namespace whystall {

// What to count, and when.
struct CountingOptions {
  TargetChoice target;
  double delay_s = 0;  // below zero: until a command on the control channel enables the counters
  double interval_s = 0;
  bool reruns = false;  // one group in each run, so that nothing is multiplexed
  int most_intervals = 0;
  double timeout_s = 0;
  bool scales = true;
  bool keeps_intervals = true;
};

enum class MethodChoice : u8 { automatic, counters, sampled };

struct MethodOptions {
  MethodChoice method = MethodChoice::automatic;
  MetricChoice metrics;
  CountingOptions counting;
  bool stays_with_thread = false;  // never count whole cores for a command
};

struct Method {
  CountingPlan plan;  // without a tree it is the sampled method, and the rows are counted beside it
  CountingOptions counting;
  std::vector<Finding> why_no_tree;

  [[nodiscard]] bool has_tree() const { return !plan.metrics.analyses.empty(); }
};

// It tries the counters, unless `only_plans`. It fails for an unknown node or metric.
Expected<Method> choose_method(Sources& sources, const MethodOptions& options, bool only_plans);

}  // namespace whystall
