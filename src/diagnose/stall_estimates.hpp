#pragma once

#include "model/stat_table.hpp"

namespace whystall {

// Fills the stall rows that the hardware could not count from the sampled method's result, at a clock of `core_hz`.
void estimate_stalls(StatTable& table, const Result& sampled, double core_hz);
bool has_stall_gap(const StatTable& table);
// Says that --estimate would fill them.
void offer_estimate(StatTable& table);

}  // namespace whystall
