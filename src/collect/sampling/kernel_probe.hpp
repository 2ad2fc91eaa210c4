#pragma once

#include "collect/sampling/task_tree.hpp"
#include "model/sample.hpp"
#include "os/perf_event.hpp"

namespace whystall {

// Finds the lines behind a thread's kernel time where the timer may not see the kernel, and never stops the thread.
//
// At a random moment, breakpoints are set before and after a system-call instruction. If the one after it is hit first,
// the thread was in that call at that moment. Page faults are sampled by their own event, and weighed by their number.
class KernelProbe {
 public:
  // Collects the last probe, and starts the next.
  void tick(const TaskTree& tree);
  // Any sample may show where the program makes system calls.
  void note(const Sample& sample);
  std::vector<Sample> take_samples() { return std::exchange(samples_, {}); }

 private:
  // An event that records what the thread is doing, and the time that its sample stands for.
  struct Trap {
    std::vector<Descriptor> events;
    Ring ring;
    Activity activity;  // `user` for a timer that only looks for more calls
    double seconds;
  };
  struct Seen {
    double running_s = 0;
    u64 faults = 0;
  };

  void collect();
  void arm(ThreadId id, const Task& task);
  void set_trap(std::vector<Descriptor> events, std::size_t samples, Activity activity, double seconds);

  double due_s_ = 0;
  u64 probes_ = 0;
  u64 searches_ = 0;
  double fault_s_ = 0;      // what one costs here
  double unexplained_ = 1;  // the share of recent probes that found nothing
  bool has_probe_ = false;
  ThreadId last_;
  std::map<ThreadId, Seen> seen_;
  std::map<pid_t, std::vector<u64>> returns_;  // of each process: the addresses just after its calls, the latest last
  std::vector<Trap> traps_;
  std::vector<Sample> samples_;
  Dice dice_;
};

}  // namespace whystall
