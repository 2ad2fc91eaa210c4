#pragma once

#include "model/events.hpp"
#include "pmu/counting/method.hpp"

namespace whystall {

// For --print. Without `in_full`, events get only their names.
PlanDescription describe_plan(Sources& sources, Method& method, const std::vector<std::string>& command, bool in_full);

}  // namespace whystall
