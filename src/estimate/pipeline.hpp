// A timing model of an out-of-order core. Running a trace with and without a cause shows what removing it would gain.
#pragma once

#include "estimate/evidence.hpp"
#include "machine/core_model.hpp"

namespace whystall {

struct Scenario {
  PerLevel data_beyond;  // which levels serve what misses L2
  PerLevel code_beyond;
  double miss_scale = 1;  // of the cost of data misses; 0 turns them into hits
  bool sync = true;
  bool arithmetic = true;
  bool fetch = true;
  bool branch = true;
  bool l1 = true;
};

struct Retirement {
  double gap = 0;                  // cycles since the step before retired
  double stall = 0;                // the part of the gap that this step's own slowness explains
  Cause cause = Cause::executing;  // of the stall
};

std::vector<Retirement> simulate(const Trace& trace, const CoreModel& core, const Scenario& scenario);

// The levels that serve one access.
PerLevel levels_of(Reach reach, const PerLevel& beyond);

}  // namespace whystall
