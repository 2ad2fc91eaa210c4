// What only the HTML report has room for: chains of calls, and the code around the hot spots.
#pragma once

#include "analyse/hotspots.hpp"

namespace whystall {

// A stack's time is divided among causes as that of its innermost function is.
std::vector<Stack> stacks_of(const Profile& profile, CodeMap& code, const Estimate& estimate, const Times& times);
// The functions that take most of the time, the largest first.
std::vector<Annotation> annotations_of(CodeMap& code, const Estimate& estimate, double user_s);

}  // namespace whystall
