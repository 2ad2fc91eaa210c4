// What follows from the measured latencies.
#pragma once

#include "model/checkup.hpp"

namespace whystall {

// The plateaus of the curve. They take their names from the kernel's sizes, where it has them.
std::vector<MemoryProfile::CacheLevel> find_levels(const std::vector<MemoryProfile::Latency>& curve,
                                                   const CacheSizes& caches);
// For a loop that takes `loop_ns` without its miss.
MemoryProfile::Prefetch prefetch_for(double loop_ns, double latency_ns, std::optional<double> misses_in_flight);

}  // namespace whystall
