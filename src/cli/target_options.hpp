#pragma once

#include "cli/options.hpp"
#include "pmu/counting/targets.hpp"

namespace whystall {

// From -p, -t, -a, -C, -A and the --per- options. Its mistakes are noted in `given`.
TargetChoice target_choice(Given& given);

}  // namespace whystall
