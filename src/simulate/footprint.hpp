// How much memory some code ranges over, judged from a few of its addresses.
#pragma once

#include "model/calibration.hpp"
#include "model/profile.hpp"

namespace whystall {

// In the process where it is largest. What lies between its mappings does not count.
double data_footprint(std::vector<DataAddress> addresses, const DataMappings& mappings = {});
// The memory that some instructions ranged over during the whole run.
double footprint_of(const std::set<CodeAddress>& sites, const Evidence& evidence);
// The lines of code that the samples come from, counting those that no sample happened to hit.
double code_footprint(const SampleCounts& samples);
// The share of jumps that the branch target buffer has forgotten, because the time is spread over so much code.
double forgotten_jumps(const SampleCounts& samples, const CoreModel& core);

// Which levels serve the accesses that miss L2 in a trace, as shares that sum to 1.
PerLevel levels_beyond(double footprint_bytes, const CacheSizes& caches);

}  // namespace whystall
