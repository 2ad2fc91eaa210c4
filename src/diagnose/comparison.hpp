#pragma once

#include "model/comparison.hpp"

namespace whystall {

TimeRatio ratio_between(const Contender& first, const Contender& second);
std::size_t fastest_of(const std::vector<Contender>& contenders);
// Fills in all that follows from the contenders' times and profiles.
void conclude(Comparison& comparison);
// The contenders that are slower than the first by more than that share, unless chance could explain it.
std::vector<std::string> slower_than(const Comparison& comparison, double tolerance);

}  // namespace whystall
