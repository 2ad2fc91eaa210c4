#pragma once

#include "collect/sampling/task_tree.hpp"
#include "collect/sampling/tracer.hpp"

namespace whystall {

// Samples running threads by stopping each for a moment. It needs nothing but the right to trace them.
class PtraceSampler {
 public:
  struct Settings {
    double rate_hz = 0;
    std::size_t cpu_count = 1;
    // Only for threads that spend time in the kernel, where a timer that may not see it takes the other samples.
    bool kernel_only = false;
  };

  explicit PtraceSampler(Settings settings) : settings_{settings} {}

  // Interrupts the threads that are due, and says if there were any. The tracer's `serve` then takes their samples.
  bool tick(const TaskTree& tree, Tracer& tracer);
  void collect(std::vector<Event>& events);
  [[nodiscard]] double due_s() const { return due_s_; }
  // Leaves the thread's time since its last sample out of the next one.
  void forget(ThreadId id) { threads_.erase(id); }

 private:
  struct Seen {
    double running_s = 0;
    u64 faults = 0;
  };

  [[nodiscard]] std::vector<ThreadId> candidates(const TaskTree& tree, double now) const;
  void take_sample(ThreadId id, u64 faults, double period_s);

  Settings settings_;
  double due_s_ = 0;
  ThreadId last_;  // where the next round starts
  Dice dice_;
  std::map<ThreadId, Seen> threads_;
  std::vector<Sample> samples_;
};

}  // namespace whystall
