// From counts of events to the values of metrics. It needs no catalog and no machine.
#pragma once

#include "model/counts.hpp"

namespace whystall {

struct MetricInputs {
  // `group` is null where a metric's events were not all counted together.
  std::function<std::optional<double>(std::size_t event, const EventSet* group)> count;
  std::vector<const EventSet*> groups;
  double duration_s = 0;
  std::optional<double> tsc_hz{};
};

// The wanted ones, in their units.
std::vector<std::optional<double>> evaluate(const std::vector<BoundMetric>& metrics,
                                            const std::vector<std::size_t>& wanted, const MetricInputs& inputs);
// Whether it is over its threshold, given the values that are known. Where the vendor gives none, the usual ones apply.
bool is_flagged(const std::vector<BoundMetric>& metrics, std::size_t number,
                const std::map<std::size_t, double>& values);
Node node_for(const std::vector<BoundMetric>& metrics, std::size_t number, std::optional<double> value);

}  // namespace whystall
