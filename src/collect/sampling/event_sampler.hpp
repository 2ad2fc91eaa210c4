#pragma once

#include "os/perf_event.hpp"

namespace whystall {

// Samples a hardware event precisely (PEBS or IBS) in threads that already run, and in their descendants.
class EventSampler {
 public:
  struct Hit {
    pid_t process = 0;
    u64 ip = 0;
    double weight = 0;  // how many events it stands for, or a load's latency
  };

  // It takes the highest precision that there is, and fails if there is none.
  static Expected<EventSampler> open(perf_event_attr event, const std::vector<pid_t>& threads,
                                     const std::vector<int>& cpus, bool by_latency);

  // Those in user mode since the last call.
  std::vector<Hit> collect();

 private:
  EventSampler() = default;
  int open_on(int cpu, const perf_event_attr& event, const std::vector<pid_t>& threads);

  std::vector<Descriptor> events_;
  std::vector<Ring> rings_;
  bool by_latency_ = false;
};

}  // namespace whystall
