// Statistics of run times. They are taken of logarithms, since noise multiplies, and a fifth of the runs at each end
// is trimmed once there are ten, since a shared machine throws outliers.
#pragma once

#include "model/comparison.hpp"

namespace whystall {

double typical_s(const std::vector<double>& runs_s);
// The runs of one round are a pair, so whatever slows a whole round cancels.
TimeRatio paired_ratio(const std::vector<double>& first_s, const std::vector<double>& second_s);
TimeRatio unpaired_ratio(const std::vector<double>& first_s, const std::vector<double>& second_s);
// Whether more runs would tell little more. It never looks at significance, which would raise the false alarms.
bool is_tight(const TimeRatio& ratio);

}  // namespace whystall
