#pragma once

#include <unordered_set>

#include "collect/profile_builder.hpp"
#include "collect/sampling/pace_meter.hpp"
#include "collect/sampling/placement.hpp"
#include "collect/sampling/tracing_policy.hpp"
#include "replay/replayer.hpp"
#include "simulate/annotator.hpp"
#include "simulate/walk.hpp"

namespace whystall {

// Samples say where a thread is, but not what it does there. The inspector takes "looks" for that: a replay where it
// can, else a burst. It looks often at first and whenever the program moves on to new code, within a time budget.
class Inspector {
 public:
  Inspector(ProfileBuilder& builder, TracingPolicy& policy, const CoreModel& core, const MeasureOptions& options);

  void note(const Sample& sample, CodeAddress address);
  // Takes a look if one is due. Returns the thread if a burst slowed it, so that its samples can be left out.
  std::optional<ThreadId> step(bool has_timer, double time_s);
  // Since the last call.
  double take_held_s() { return std::exchange(held_s_, 0); }

 private:
  // What a thread has done since its last look.
  struct Unseen {
    double seconds = 0;  // of CPU time
    Reservoir<CodeAddress, 32> addresses;
    RegionId region{};  // of its latest sample
  };

  [[nodiscard]] bool is_due(double now) const;
  // False if the thread could not be held, or the replay soon came to something that it cannot do.
  bool replay(ThreadId id, bool has_timer, bool spare_cpu, const Unseen& unseen, double time_s);
  bool burst(ThreadId id, const std::vector<CodeAddress>& recent);
  Replayer* replayer();

  ProfileBuilder& builder_;
  TracingPolicy& policy_;
  const CoreModel& core_;
  bool may_replay_;
  u64 most_looks_;
  bool looks_often_;
  std::size_t cpus_;
  std::unique_ptr<Replayer> replayer_;
  std::optional<Annotator> annotator_;
  PaceMeter paces_;
  PlacementMeter placement_;

  std::map<ThreadId, Unseen> unseen_;
  std::unordered_set<CodeAddress> covered_;
  std::map<RegionId, int> region_looks_;
  std::optional<ThreadId> last_replayed_;  // if the last look was a useful replay
  bool is_in_new_region_ = false;
  Weight since_look_;
  u64 uncovered_since_look_ = 0;
  double busy_s_ = 0;  // elapsed time in which the program ran
  double last_look_s_;
  double cost_s_ = 0;
  double held_s_ = 0;
  double watched_s_ = 0;  // in this look; it is mostly sleep
  bool has_held_ = false;
};

}  // namespace whystall
