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
    bool slows_down = false;  // to a quarter of the rate, once there are plenty of samples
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
  // One event for each CPU and thread. Those of a CPU write into one ring.
  struct Timer {
    double period_s = 0;
    std::vector<std::vector<Descriptor>> events{};
    std::vector<Ring> rings{};  // none until it is to run

    static Expected<Timer> open(const perf_event_attr& attributes, const Settings& settings);
    std::optional<Problem> map_rings(std::size_t bytes);
    void enable() const;
  };
  using Timed = std::vector<std::pair<u64, Event>>;

  TimerSampler() = default;
  void drain(Timer& timer, bool wants_samples, Timed& into);
  void slow_down_if_due();

  Timer timer_;
  // The kernel cannot change the period of the timers that threads have inherited. So they inherit a slower one as
  // well, which is off until it takes over.
  std::optional<Timer> slower_;
  std::size_t ring_bytes_ = 0;
  bool sees_kernel_ = true;
  bool has_calls_ = false;
  bool has_our_clock_ = true;
  u64 samples_ = 0;
  u64 forks_ = 0;
  u64 lost_ = 0;
  bool throttled_ = false;
};

}  // namespace whystall
