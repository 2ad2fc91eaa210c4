// Comparing by instructions, which other work on the machine does not change.
#pragma once

#include "model/comparison.hpp"

namespace whystall {

// Both must have some.
TimeRatio instruction_ratio(const Contender& first, const Contender& second);
// Whether more runs would tell little more, or enough is known for a gate with that tolerance.
bool are_instructions_settled(const std::vector<Contender>& all, std::optional<double> tolerance);
// Replaces the verdict and the best. It follows `conclude`.
void conclude_by_instructions(Comparison& comparison);
// The contenders that run more than the first, by more than that share, unless chance could explain it.
std::vector<std::string> longer_than(const Comparison& comparison, double tolerance);

}  // namespace whystall
