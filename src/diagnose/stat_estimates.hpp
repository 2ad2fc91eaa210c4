#pragma once

#include "model/stat_table.hpp"

namespace whystall {

// Whether the sampled method has an estimate of that generic event.
bool can_be_estimated(std::string_view role);
// Fills the rows that the hardware could not count from the sampled method's result.
void fill_gaps(StatTable& table, const Result& sampled);
bool has_gap(const StatTable& table);
// Says that --estimate would fill them.
void offer_estimate(StatTable& table);

}  // namespace whystall
