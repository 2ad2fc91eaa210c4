#pragma once

#include "pmu/counting/stat_plan.hpp"
#include "pmu/counting/targets.hpp"

namespace whystall {

// The notes on the events that matter, then all that went otherwise than planned when their counters were opened.
std::vector<Finding> findings_on_opening(const CountingPlan& plan, const OpenedTarget& opened,
                                         const TargetChoice& choice, Sources& sources);
std::optional<Finding> hotplug_finding(const CounterSet& counters, const CounterPlan& plan, const Readings& total,
                                       const Platform& platform);
// The kernel takes the counters off a program that gains rights.
std::optional<Finding> privileged_finding(const std::vector<std::string>& command);

}  // namespace whystall
