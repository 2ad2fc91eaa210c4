#pragma once

#include "model/recording.hpp"

namespace whystall {

// All that qualifies what the samples say, the most important first. The recording must have a profile.
std::vector<Finding> sampling_findings(const Recording& recording, const Result& result);
// What the check against the program's real speed showed. `unexplained` is a share of the user time.
std::vector<Finding> model_findings(const Result& result, double unexplained);

}  // namespace whystall
