#pragma once

#include "collect/sampling/task_tree.hpp"
#include "collect/sampling/tracer.hpp"
#include "collect/sampling/tracing_policy.hpp"

namespace whystall {

// Samples running threads by stopping each for a moment. It is for machines that refuse `perf_event_open`.
class PtraceSampler {
 public:
  struct Settings {
    double rate_hz = 0;
    std::size_t cpu_count = 1;
    bool slows_down = false;  // to a half and then a quarter of the rate, as samples gather
  };

  explicit PtraceSampler(Settings settings) : settings_{settings} {}

  // Interrupts the threads that are due, and says if there were any. The tracer's `serve` then takes their samples.
  bool tick(const TaskTree& tree, Tracer& tracer, TracingPolicy& policy);
  void collect(std::vector<Event>& events);
  [[nodiscard]] double due_s() const { return due_s_; }

 private:
  struct Seen {
    double running_s = 0;
    u64 faults = 0;
  };

  [[nodiscard]] std::vector<ThreadId> candidates(const TaskTree& tree, double now) const;
  void take_sample(ThreadId id, u64 faults, double period_s, TracingPolicy& policy);

  Settings settings_;
  double due_s_ = 0;
  u64 taken_ = 0;
  ThreadId last_;  // where the next round starts
  Dice dice_;
  std::map<ThreadId, Seen> threads_;
  std::vector<Sample> samples_;
};

}  // namespace whystall
