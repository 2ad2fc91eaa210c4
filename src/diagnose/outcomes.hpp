// Sets what a change gained against what the diagnoses had promised.
#pragma once

#include "model/comparison.hpp"

namespace whystall {

// Fills in the second's `gained_percent`, `outcomes` and `promised`.
void add_outcomes(const Contender& first, Contender& second);

}  // namespace whystall
