// Groups the time that an estimate charges to instructions, and the stacks outside user mode, into source lines.
#pragma once

#include "analyse/data/structures.hpp"

namespace whystall {

// The largest first. Kernel time and waiting get hot spots only where they are notable. `times` are those of one run.
std::vector<Hotspot> hotspots_of(const Profile& profile, CodeMap& code, const Estimate& estimate,
                                 const Structures& structures, const Times& times);

// The time of one run that the stacks of `executing`, `kernel` or `waiting` stand for together.
double seconds_with_stacks(const Profile& profile, const Times& times, Cause cause);

}  // namespace whystall
