// The tables of `stat`: its rows, with their figures and findings.
#pragma once

#include "model/recording.hpp"
#include "model/stat_table.hpp"

namespace whystall {

// `found` gathers what is wrong with the intervals, for the summary.
StatTable interval_table(const Counts& counts, const Period& interval, const Machine& machine,
                         std::vector<Finding>& found);
// The mean of the runs. `earlier` are the findings of the intervals.
StatTable summary_table(const Counts& counts, const Machine& machine, const std::vector<Finding>& earlier = {});
// For --save: the rows of the intervals, then those of `summary` if `with_summary`.
Result stat_result(const Recording& recording, const StatTable& summary, bool with_summary);

}  // namespace whystall
