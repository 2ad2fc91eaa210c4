// From readings to the rows that `stat` prints.
#pragma once

#include "model/counts.hpp"

namespace whystall {

// Scope by scope: a row for each event, then one for each metric.
std::vector<Count> rows_of(const Counts& counts, const Period& period);
// The mean of the runs' rows, with their spread.
std::vector<Count> mean_rows(const Counts& counts);

}  // namespace whystall
