#pragma once

#include "counting/targets.hpp"

namespace whystall {

// All that went otherwise than planned when a set of counters was opened.
std::vector<Finding> open_findings(const CounterPlan& plan, const OpenedTarget& opened, const TargetChoice& choice,
                                   Sources& sources);
std::optional<Finding> hotplug_finding(const CounterSet& counters, const CounterPlan& plan, const Readings& total,
                                       const Platform& platform);
// The kernel takes the counters off a program that gains rights.
std::optional<Finding> privileged_finding(const std::vector<std::string>& command);

}  // namespace whystall
