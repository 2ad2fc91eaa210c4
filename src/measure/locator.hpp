#pragma once

#include "events/sources.hpp"
#include "measure/profile.hpp"
#include "sampling/event_sampler.hpp"

namespace whystall {

// Where a node's own event happened.
struct Located {
  std::string node;
  std::string event;
  std::map<CodeAddress, double> weights{};
  u64 samples = 0;
  Cause cause = Cause::unknown;
  double share = 0;  // of the time, which these samples divide up
};

// Samples the event that locates the bottleneck, once that is known.
class Locator {
 public:
  Locator(Sources& sources, const Profile& profile) : sources_{sources}, profile_{profile} {}

  // It does nothing if the node has no such event, or the PMU cannot sample it precisely.
  void aim(std::size_t core, const Entry& node, const std::vector<pid_t>& roots);
  void collect();
  void stop();
  [[nodiscard]] const Located* of(std::string_view node) const;

 private:
  Sources& sources_;
  const Profile& profile_;
  std::string aimed_at_;
  std::optional<EventSampler> sampler_;
  std::map<std::string, Located, std::less<>> located_;
};

}  // namespace whystall
