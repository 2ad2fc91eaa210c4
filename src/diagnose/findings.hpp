#pragma once

#include "model/recording.hpp"

namespace whystall {

// All that qualifies what the samples say, the most important first. The recording must have a profile.
std::vector<Finding> sampling_findings(const Recording& recording, const Result& result);

}  // namespace whystall
