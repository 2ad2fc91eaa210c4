// What a machine can measure, and why not the rest.
#pragma once

#include "model/checkup.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

// What the kernel answers, as `key: value` lines. A machine file carries them under `trials_path`.
std::string try_machine(Sources& sources);
constexpr const char* trials_path = "/whystall/trials";

// Without trials, the kernel's answers are worked out from its settings.
Checkup check_up(Sources& sources, const std::string& trials);

}  // namespace whystall
