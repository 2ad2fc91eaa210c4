#pragma once

#include "collect/sampling/task_tree.hpp"
#include "model/result.hpp"

namespace whystall {

// Accounts for the time of one run, from the start of measuring.
class RunClock {
 public:
  // Counts from now. For a program that has only just been launched, pass no tree.
  void start(const TaskTree* tree, pid_t root);

  void stop();

  [[nodiscard]] bool is_running() const { return started() && !stopped_at_s_; }
  [[nodiscard]] bool started() const { return started_at_s_ > 0; }
  [[nodiscard]] double elapsed_s() const;
  // `reaped` is what the launched process and the children that it waited for have used in all.
  [[nodiscard]] Times times(const TaskTree& tree, std::optional<CpuTimes> reaped, const CpuTimes& sampled) const;
  [[nodiscard]] double throttled_s() const;

 private:
  double started_at_s_ = 0;
  std::optional<double> stopped_at_s_;
  pid_t root_ = 0;
  CpuTimes cpu_;
  double runnable_s_ = 0;
  std::optional<double> throttled_s_;
};

// What the CPU times leave of the elapsed time, or the time in which every thread was seen blocked, whichever is more.
double waiting_time(const Times& times, double seen_blocked_s);

}  // namespace whystall
