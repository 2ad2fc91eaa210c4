// A plan that is open on a target.
#pragma once

#include "model/readings.hpp"
#include "pmu/counting/opener.hpp"

namespace whystall {

// A thread, or a CPU.
struct Place {
  std::optional<std::size_t> thread;  // its number in the target
  int cpu = -1;
};

struct CounterState {
  int error = 0;  // why it is open nowhere
  Concessions concessions;
  bool left_group = false;  // it did not fit beside the others, and runs apart
  bool is_partial = false;  // some threads or CPUs refused it
  std::vector<Place> places;
};

class CounterSet {
 public:
  // A counter that is refused costs only itself. It fails if descriptors run out or a cgroup cannot be found.
  static Expected<CounterSet> open(const CounterPlan& plan, const Target& target, Sources& sources);

  // All but those on call. Counters that wait for an exec are left to it, unless `also_those` is set.
  void set_enabled(bool enabled, bool also_those = true);
  void set_group_enabled(std::size_t group, bool enabled);
  // What has been counted since the last call. On a hybrid, the enabled time is that on the counter's type of core.
  Readings take();

  [[nodiscard]] const std::vector<CounterState>& states() const { return states_; }
  [[nodiscard]] const Target& target() const { return target_; }

 private:
  struct Member {
    std::size_t counter, place;
    Descriptor descriptor;
    Reading last{};
  };
  struct OpenGroup {
    std::size_t group;
    Place place;
    bool is_read_together = false;
    std::vector<Member> members{};
  };
  // How long a thread ran on one CPU.
  struct Clock {
    std::size_t thread, core;
    Descriptor descriptor;
    Reading last{};
  };

  CounterSet(const CounterPlan& plan, Target target)
      : plan_{&plan}, target_{std::move(target)}, states_(plan.counters.size()) {}
  std::optional<Problem> open_group(std::size_t group, const Platform& platform, const Descriptor& cgroup);
  int open_member(OpenGroup& into, std::size_t counter, const Descriptor& cgroup);
  int open_at(std::size_t group, const Place& place, const Descriptor& cgroup);
  int open_clocks(Sources& sources);
  void correct_for_core_types(Readings& readings);
  static std::vector<Reading> read(const OpenGroup& group);

  const CounterPlan* plan_;
  Target target_;
  std::vector<CounterState> states_;
  std::vector<OpenGroup> open_;
  std::vector<Clock> clocks_;
  std::optional<std::size_t> unclocked_core_;  // its time is what the others leave
};

}  // namespace whystall
