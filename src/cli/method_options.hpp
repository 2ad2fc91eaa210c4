// --method, which several commands have.
#pragma once

#include "cli/options.hpp"
#include "pmu/counting/method.hpp"

namespace whystall {

MethodChoice method_choice(Given& given);
// For commands that need only the causes of a program that they measure by itself: two levels, and never whole cores.
MethodOptions options_for_causes(Given& given);
// Says why a method has no tree, and returns the exit status.
int refuse_without_counters(const Method& method);

}  // namespace whystall
