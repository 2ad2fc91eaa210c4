// The counters behind a set of metrics, in groups that the kernel has been seen to run.
#pragma once

#include "counting/plan.hpp"
#include "counting/readings.hpp"
#include "metrics/selection.hpp"

namespace whystall {

struct MetricGroup {
  EventSet events;
  std::map<std::size_t, std::vector<std::pair<std::size_t, double>>> counters;  // of each event, with their factors
  std::vector<std::size_t> plan_groups;
  double runs = 1;  // what its sums over reruns are divided by
};

// Metrics that are measured during the same time.
struct Stage {
  std::optional<std::size_t> under;  // the node whose children they are, if it waits for a drill-down
  std::vector<std::size_t> metrics;
  std::vector<MetricGroup> groups{};
};

struct Analysis {
  Model model;
  std::vector<Stage> stages;  // the first always runs
  bool is_tree = false;
  std::vector<std::size_t> named{};  // by the user, and not only by their level
};

struct MetricPlan {
  std::vector<Analysis> analyses;
  std::optional<std::size_t> tsc_counter;
  std::vector<Finding> findings;
  bool is_per_core = false;  // the formulas need both threads of each core
};

struct MetricChoice {
  Selection selection;
  bool drills = false;
  bool tries = true;  // on this machine's kernel
  bool may_be_core_wide = true;
  bool may_be_shared = true;  // the uncore's events may be used
  std::string modes{};
};

// Adds its counters to `counters`. A type of core with no usable tree gets no analysis, and a finding says why.
Expected<MetricPlan> plan_metrics(Sources& sources, const MetricChoice& choice, CounterPlan& counters);

struct StageValue {
  std::optional<double> value;
  double coverage = 1;   // the least share of the time that one of its events was counted
  double counted_s = 0;  // and that time
  bool is_exact = true;  // nothing that it rests on took turns
};

// For each of the stage's metrics, from the tallies of all the plan's counters.
std::vector<StageValue> evaluate_stage(Model& model, const Stage& stage, const std::vector<Tally>& tallies,
                                       double duration_s, std::optional<double> tsc_hz);
// The rate of the time-stamp counter: as it was counted, or else as this process sees it.
std::optional<double> tsc_rate(const MetricPlan& plan, const std::vector<Tally>& tallies);

}  // namespace whystall
