// What to open, and on what.
#pragma once

#include <linux/perf_event.h>

#include "pmu/events/event.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

struct CounterSpec {
  std::string name;  // for messages
  perf_event_attr attributes{};
  u64 config3 = 0;
  const Pmu* pmu = nullptr;
  std::optional<std::size_t> core;
  std::optional<Config> code;  // the hardware's, where it is known
  bool is_snapshot = false;
};

CounterSpec counter_for(Sources& sources, const ResolvedEvent& event, const Encoding& encoding);

// Counters that run together or not at all.
struct GroupSpec {
  std::vector<std::size_t> counters;  // the leader first
  std::string cgroup{};
  bool is_weak = false;     // if they do not fit together, count them apart without a word
  bool is_on_call = false;  // it runs only when it is enabled by number
};

struct CounterPlan {
  std::vector<CounterSpec> counters;
  std::vector<GroupSpec> groups;  // each counter is in one

  std::size_t add(CounterSpec counter, GroupSpec& group) {
    group.counters.push_back(counters.size());
    counters.push_back(std::move(counter));
    return counters.size() - 1;
  }
};

struct Thread {
  pid_t id = 0;
  std::string name;
};

struct Target {
  std::vector<Thread> threads;  // if there are none, everything on `cpus` is counted
  std::vector<int> cpus;
  bool from_exec = false;  // the threads' counters start by themselves
  bool inherits = true;
};

// Intel's top-down shares count only in a group that `slots` leads.
bool is_slots(Sources& sources, const CounterSpec& counter);
bool is_slots_share(Sources& sources, const CounterSpec& counter);

}  // namespace whystall
