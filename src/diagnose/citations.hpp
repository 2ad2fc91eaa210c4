// What earlier measurements of this machine add to a report.
#pragma once

#include "model/checkup.hpp"

namespace whystall {

// The counters that are dead or off. With `used`, only those among these rows.
std::vector<Finding> grade_findings(const std::vector<CounterGrade>& grades, const std::vector<Count>* used = nullptr);
// The mean and the worst distance of the estimates from the truths, in points.
std::optional<std::pair<double, double>> twin_errors(const std::vector<TwinScore>& twins);

void cite(const Verification& verification, Result& result);
void cite(const MemoryProfile& memory, Result& result);

}  // namespace whystall
