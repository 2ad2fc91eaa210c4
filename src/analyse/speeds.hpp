// The instructions and cycles of hot loops and functions.
#pragma once

#include "analyse/code_map.hpp"
#include "analyse/rate_basis.hpp"

namespace whystall {

// The hottest first.
std::vector<Speed> loop_speeds(const RateBasis& basis, CodeMap& code);
std::vector<Speed> function_speeds(const RateBasis& basis, CodeMap& code);

}  // namespace whystall
