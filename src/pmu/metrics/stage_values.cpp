#include "pmu/metrics/stage_values.hpp"

#include <algorithm>
#include "pmu/metrics/evaluate.hpp"

namespace whystall {
namespace {

struct Counted {
  double value = 0;
  double running_s = 0;
  double coverage = 0;
};

std::optional<Counted> counted_in(const MetricGroup& group, std::size_t event, const TreeInputs& inputs) {
  if (!group.counters.contains(event)) return std::nullopt;
  const double runs = inputs.sums_runs ? std::max(group.runs, 1.0) : 1;
  Counted counted;
  for (const auto& [counter, factor] : group.counters.at(event)) {
    const Tally& tally = inputs.tallies[counter];
    if (!tally.scaled()) return std::nullopt;
    counted = {counted.value + factor * *tally.scaled() / runs, static_cast<double>(tally.sum.running_ns) / 1e9,
               share(tally.sum.running_ns, tally.sum.enabled_ns)};
  }
  return counted;
}

// An event that is in several groups gets the mean of their estimates, weighted by how long each ran.
std::map<std::size_t, Counted> pooled(const Stage& stage, const TreeInputs& inputs) {
  std::map<std::size_t, Counted> all;
  for (const MetricGroup& group : stage.groups) {
    for (const std::size_t event : group.events) {
      const std::optional<Counted> counted = counted_in(group, event, inputs);
      if (!counted) continue;
      Counted& sum = all[event];
      sum.running_s += counted->running_s;
      sum.coverage = std::min(sum.coverage + counted->coverage, 1.0);
      sum.value += (counted->value - sum.value) * share(counted->running_s, sum.running_s);
    }
  }
  return all;
}

}  // namespace

TreeInputs inputs_of(const Counts& counts, const std::vector<Tally>& tallies, double duration_s) {
  const Reading ticks = counts.tsc_counter ? tallies[*counts.tsc_counter].sum : Reading{};
  return {tallies, duration_s,
          ticks.count > 0 && ticks.running_ns > 0 ? 1e9 * share(ticks.count, ticks.running_ns) : counts.tsc_hz};
}

std::vector<StageValue> evaluate_stage(const MetricTree& tree, const Stage& stage, const TreeInputs& inputs) {
  const std::map<std::size_t, Counted> all = pooled(stage, inputs);
  std::map<const EventSet*, const MetricGroup*> running;
  MetricInputs counts{{}, {}, inputs.duration_s, inputs.tsc_hz};
  for (const MetricGroup& group : stage.groups) {
    if (!counted_in(group, *group.events.begin(), inputs)) continue;
    counts.groups.push_back(&group.events);
    running[&group.events] = &group;
  }
  const auto counted = [&](std::size_t event, const EventSet* group) {
    if (group != nullptr) return counted_in(*running.at(group), event, inputs);
    return all.contains(event) ? std::optional{all.at(event)} : std::nullopt;
  };
  counts.count = [&](std::size_t event, const EventSet* group) {
    const std::optional<Counted> found = counted(event, group);
    return found ? std::optional{found->value} : std::nullopt;
  };
  const std::vector<std::optional<double>> values = evaluate(tree.metrics, stage.metrics, counts);

  std::vector<StageValue> results;
  for (std::size_t i = 0; i < values.size(); ++i) {
    StageValue& result = results.emplace_back(StageValue{values[i], 1, values[i] ? 1e18 : 0});
    const EventSet& events = tree.metrics[stage.metrics[i]].events;
    const auto together = std::ranges::find_if(
        counts.groups, [&](const EventSet* group) { return std::ranges::includes(*group, events); });
    for (const std::size_t event : events) {
      const Counted part = counted(event, together == counts.groups.end() ? nullptr : *together).value_or(Counted{});
      result.coverage = std::min(result.coverage, part.coverage);
      result.counted_s = std::min(result.counted_s, part.running_s);
    }
    result.is_exact = result.coverage > 0.9999;
  }
  return results;
}

}  // namespace whystall
