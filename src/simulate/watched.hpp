// What breakpoint bursts showed of single instructions.
#pragma once

#include "isa/decoder.hpp"
#include "model/calibration.hpp"
#include "model/profile.hpp"
#include "simulate/decoded.hpp"

namespace whystall {

struct Watched {
  u64 bursts = 0;
  double executions = 0;
  double taken = 0;
  double tested = 0;  // the executions that came after the models had warmed up, and that the rest are counts of
  double mispredicted = 0;
  double new_lines = 0;  // accesses to a line that the burst had not touched lately
  double streaming = 0;  // those of them that a prefetcher foresees
  Reservoir<CodeAddress, 32> targets;
};

using WatchedSites = std::map<CodeAddress, Watched>;

struct BurstContext {
  const Decoder& decoder;
  const CoreModel& core;
  std::map<u64, DecodedSite> sites;  // the ones that were armed, by their address in the process
  std::function<CodeAddress(u64 ip)> locate;
  ReadMemory memory;
};

void add_burst(const Burst& burst, const BurstContext& context, WatchedSites& watched, SeenAddresses& addresses);

}  // namespace whystall
