// Where there is no replay, a walk through the code stands in for it. Bursts, or failing that the samples,
// say which way each branch goes and how far each access reaches.
#pragma once

#include "model/calibration.hpp"
#include "model/profile.hpp"
#include "simulate/decoded.hpp"
#include "simulate/watched.hpp"

namespace whystall {

struct WalkContext {
  const Evidence& evidence;
  const WatchedSites& watched;
  const CoreModel& core;
  // Both give nothing where the code is unreadable or invalid.
  std::function<std::optional<Instruction>(CodeAddress)> instruction_at;
  std::function<std::optional<CodeAddress>(CodeAddress)> address_before;
};

// Walks from the sampled addresses that no trace covers, the hottest first.
std::vector<Trace> walk_uncovered(const WalkContext& context);

// The instructions near `recent` samples that a burst would teach the most about, the best first.
std::vector<DecodedSite> choose_burst_sites(const WalkContext& context, const std::vector<CodeAddress>& recent);

}  // namespace whystall
