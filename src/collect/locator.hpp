#pragma once

#include "collect/program_code.hpp"
#include "collect/sampling/event_sampler.hpp"
#include "model/profile.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

// Finds where the bottleneck is in the code, by sampling the event that the vendor names for its node.
class Locator {
 public:
  Locator(Sources& sources, const ProgramCode& code) : sources_{sources}, code_{code} {}

  // It does nothing if the node has no such event, or the PMU cannot sample it precisely.
  void aim(std::size_t core, const Entry& node, const std::vector<pid_t>& roots);
  void collect();
  void stop();
  [[nodiscard]] std::vector<EventSamples> samples() const;

 private:
  Sources& sources_;
  const ProgramCode& code_;
  std::string aimed_at_;
  std::optional<EventSampler> sampler_;
  std::map<std::string, EventSamples, std::less<>> located_;
};

}  // namespace whystall
