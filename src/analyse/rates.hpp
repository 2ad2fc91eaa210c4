// Instructions, cycles and other counts without counters: each trace's events a cycle, times the cycles that it stands
// for.
#pragma once

#include "analyse/rate_basis.hpp"

namespace whystall {

bool is_estimated_event(std::string_view name);
// Of user mode. Only the cycles, if the traces stand for too little of the time.
std::vector<Count> estimated_counts(const RateBasis& basis);

}  // namespace whystall
