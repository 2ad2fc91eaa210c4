// From what the user names to threads, CPUs and cgroups.
#pragma once

#include "machine/topology.hpp"
#include "pmu/counting/counter_set.hpp"

namespace whystall {

struct TargetChoice {
  std::vector<pid_t> processes;
  std::vector<pid_t> threads;
  bool all_cpus = false;
  std::optional<std::vector<int>> cpus;
  bool inherits = true;
  Aggregation aggregation = Aggregation::whole;

  [[nodiscard]] bool is_attached() const { return !processes.empty() || !threads.empty(); }
  [[nodiscard]] bool is_cpu_wide() const { return !is_attached() && (all_cpus || cpus); }
};

// Whether those processes, threads and CPUs exist.
[[nodiscard]] std::optional<Problem> check_target(const TargetChoice& choice, const Machine& machine);
// Whether anything that was attached to still runs.
bool is_alive(const TargetChoice& choice);

struct OpenedTarget {
  CounterSet counters;
  std::size_t missed_threads = 0;  // that began while it was being opened
};

// `child` is a command that waits before its exec. With `at_once`, its counters start at that exec.
Expected<OpenedTarget> open_target(const CounterPlan& plan, const TargetChoice& choice, std::optional<pid_t> child,
                                   bool at_once, Sources& sources);
Expected<Descriptor> open_cgroup(const std::string& name);

// For each scope, and in it for each counter, the numbers of its places.
using ScopeMap = std::map<Scope, std::vector<std::vector<std::size_t>>>;

ScopeMap scopes_of(const CounterSet& counters, Aggregation aggregation, const SystemFiles& files);
// By counter, the sum of those places' readings.
std::vector<Tally> tally(const Readings& readings, const std::vector<std::vector<std::size_t>>& places);
// The CPUs whose counters stopped early, or that came online after they were opened.
std::vector<int> hotplugged_cpus(const CounterSet& counters, const CounterPlan& plan, const Readings& total,
                                 const Platform& platform);

}  // namespace whystall
