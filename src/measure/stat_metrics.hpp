// -M and --topdown of `stat`.
#pragma once

#include "counting/metric_plan.hpp"
#include "measure/stat_session.hpp"

namespace whystall {

// Adds a row for each counter that the metrics need, and makes `options` add their values below them.
// `metrics` must outlive the session.
[[nodiscard]] std::optional<Problem> add_metrics(Sources& sources, const MetricChoice& choice, StatPlan& plan,
                                                 MetricPlan& metrics, StatOptions& options);

}  // namespace whystall
