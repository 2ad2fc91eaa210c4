// The choice between counters and samples, and a whole measurement by either.
#pragma once

#include "counting/metric_plan.hpp"
#include "measure/measure.hpp"
#include "measure/topdown_session.hpp"

namespace whystall {

enum class MethodChoice : u8 { automatic, counters, sampled };

struct CounterOptions {
  MethodChoice method = MethodChoice::automatic;
  MetricChoice metrics;
  TopdownOptions topdown;
  bool stays_with_thread = false;  // never count whole cores for a command
};

struct Method {
  CounterPlan counters;
  MetricPlan plan;  // without analyses, the method is the sampled one
  TopdownOptions topdown;
  std::vector<Finding> findings;  // why, if that is so
  bool adds_counts = false;       // to the sampled method

  [[nodiscard]] bool has_tree() const { return !plan.analyses.empty(); }
};

// It tries the counters, unless `only_plans`. It fails for an unknown node or metric.
Expected<Method> choose_method(Sources& sources, const CounterOptions& options, bool only_plans);

struct Measured {
  std::optional<Result> result;  // also after a failure, if an earlier run succeeded
  std::optional<Failure> failure;
};

Measured measure_program(Sources& sources, Method& method, MeasureOptions options, Front& front);
// Whole CPUs or single threads, which are not sampled. The command only says for how long.
Measured measure_counters_only(Sources& sources, Method& method, const MeasureOptions& options);

}  // namespace whystall
