// The estimate again, for parts of a run.
#pragma once

#include "analyse/estimate.hpp"

namespace whystall {

// A part that has no verdict yet, with the times that its verdict needs.
struct TimedPart {
  Part part;
  Times times;
};

// Intervals, then threads, then regions. `time` is that of the whole run.
std::vector<TimedPart> parts_of(const Profile& profile, const Estimator& estimator, const Times& time);
std::vector<Phase> phases_of(const Profile& profile, const Estimator& estimator, const Times& time);

}  // namespace whystall
