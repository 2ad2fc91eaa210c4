#pragma once

#include "pmu/counting/counter_set.hpp"
#include "pmu/metrics/stage_values.hpp"

namespace whystall {

// Decides which groups of a tree's counters are on: one for each run with --no-multiplex, and otherwise level 1 with
// the children of whichever node stands out.
class GroupSchedule {
 public:
  // `keeps_path` leaves the stages above the current one running, as each interval needs a whole tree.
  GroupSchedule(std::vector<MetricTree>& trees, CounterPlan& plan, bool reruns, bool keeps_path);

  // How many runs it takes to count every group once.
  [[nodiscard]] int runs_per_pass() const { return runs_per_pass_; }
  // Marks the groups that must not start with this run, before they are opened.
  void choose_for_run(int run);
  // Goes one level deeper in a tree if that is due. `run_s` is how long this run has been counted.
  // Returns the bottleneck once there is nothing below it to measure.
  std::optional<std::size_t> drill(std::size_t number, const TreeInputs& inputs, double run_s, CounterSet& counters);

 private:
  struct Drill {
    std::size_t stage = 1;  // that runs beside the first
    double due_s = 0;       // since the run began
  };

  void set_stage_enabled(const Stage& stage, bool enabled, CounterSet& counters);

  std::vector<MetricTree>& trees_;
  CounterPlan& plan_;
  bool reruns_;
  bool keeps_path_;
  int runs_per_pass_ = 1;
  std::vector<Drill> drills_;
};

}  // namespace whystall
