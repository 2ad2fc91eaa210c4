#include "collect/group_schedule.hpp"

#include "pmu/metrics/bottleneck.hpp"
#include "pmu/metrics/trees.hpp"

namespace whystall {
namespace {

constexpr double settling_s = 0.1;  // that a stage is counted for before it is judged

}  // namespace

GroupSchedule::GroupSchedule(std::vector<MetricTree>& trees, CounterPlan& plan, bool reruns, bool keeps_path)
    : trees_{trees}, plan_{plan}, reruns_{reruns}, keeps_path_{keeps_path}, drills_(trees.size()) {
  std::map<std::size_t, int> groups;  // by type of core
  for (const MetricTree& tree : trees) {
    groups[tree.core] += static_cast<int>(tree.stages[0].groups.size());
    if (reruns) runs_per_pass_ = std::max(runs_per_pass_, groups[tree.core]);
  }
}

void GroupSchedule::choose_for_run(int run) {
  std::map<std::size_t, int> turn;  // by type of core
  for (std::size_t number = 0; number < trees_.size(); ++number) {
    MetricTree& tree = trees_[number];
    drills_[number].due_s = settling_s;
    for (std::size_t stage = 0; stage < tree.stages.size(); ++stage) {
      for (MetricGroup& group : tree.stages[stage].groups) {
        const bool is_its_turn = !reruns_ || turn[tree.core]++ == run % runs_per_pass_;
        group.runs += is_its_turn ? 1 : 0;
        for (const std::size_t each : group.plan_groups)
          plan_.groups[each].is_on_call = !is_its_turn || (stage != 0 && stage != drills_[number].stage);
      }
    }
  }
}

void GroupSchedule::set_stage_enabled(const Stage& stage, bool enabled, CounterSet& counters) {
  for (const MetricGroup& group : stage.groups) {
    for (const std::size_t each : group.plan_groups) {
      counters.set_group_enabled(each, enabled);
      plan_.groups[each].is_on_call = !enabled;
    }
  }
}

std::optional<std::size_t> GroupSchedule::drill(std::size_t number, const TreeInputs& inputs, double run_s,
                                                CounterSet& counters) {
  const MetricTree& tree = trees_[number];
  Drill& state = drills_[number];
  if (reruns_ || !tree.is_tree || run_s < state.due_s) return std::nullopt;
  state.due_s = run_s + settling_s + std::min(run_s / 4, 2.0);  // less often as the run goes on
  const std::vector<Node> nodes = values_of(tree, inputs).nodes;
  const std::optional<std::size_t> place = find_bottleneck(nodes).node;
  if (!place || !nodes[*place].margin) return std::nullopt;
  const auto node = static_cast<std::size_t>(std::ranges::find(tree.metrics, nodes[*place].name, &BoundMetric::name) -
                                             tree.metrics.begin());
  auto stage = std::ranges::find(tree.stages, std::optional{node}, &Stage::under);
  // If nothing lies below the node, its own level stays under measurement.
  if (stage == tree.stages.end() || stage->groups.empty())
    stage = std::ranges::find_if(tree.stages, [&](const Stage& each) { return holds(each.metrics, node); });
  const auto next = static_cast<std::size_t>(stage - tree.stages.begin());
  if (next == 0 || next == state.stage || stage == tree.stages.end()) return node;
  if (!keeps_path_) set_stage_enabled(tree.stages[state.stage], false, counters);
  set_stage_enabled(*stage, true, counters);
  state = {next, run_s + settling_s};
  return std::nullopt;
}

}  // namespace whystall
