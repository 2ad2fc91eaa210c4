#pragma once

#include "model/sample.hpp"
#include "os/perf_event.hpp"

namespace whystall {

// Samples threads and their descendants with the kernel's CPU-time timer, which needs no hardware counter.
class TimerSampler {
 public:
  struct Settings {
    std::vector<pid_t> threads;
    std::vector<int> cpus;
    double rate_hz = 0;
    bool from_exec = false;
    bool wants_calls = false;
    std::size_t sharers = 1;  // samplers of the same user on this machine, who share a limit on locked memory
  };

  // Takes samples in kernel mode too, if the user may.
  static Expected<TimerSampler> open(const Settings& settings);

  // Adds what has happened since the last call, in order of time.
  void collect(std::vector<Event>& events);
  // Those that become readable when their ring fills.
  [[nodiscard]] std::vector<int> descriptors() const;

  [[nodiscard]] bool sees_kernel() const { return sees_kernel_; }
  [[nodiscard]] u64 lost() const { return lost_; }
  [[nodiscard]] bool throttled() const { return throttled_; }

 private:
  struct PerCpu {
    Descriptor owner;
    Ring ring;
  };

  TimerSampler() = default;
  std::optional<Problem> open_on(int cpu, const perf_event_attr& attributes, const Settings& settings);

  std::vector<PerCpu> cpus_;
  std::vector<Descriptor> others_;  // further threads, which write into those rings
  double period_s_ = 0;
  bool sees_kernel_ = true;
  bool has_calls_ = false;
  bool has_our_clock_ = true;
  u64 lost_ = 0;
  bool throttled_ = false;
};

}  // namespace whystall
