// From the tallies of a plan's counters to the values of its metrics.
#include "base/clock.hpp"
#include "counting/metric_plan.hpp"

namespace whystall {
namespace {

struct Counted {
  double value = 0;
  double running_s = 0;
  double coverage = 0;
};

std::optional<Counted> counted_in(const MetricGroup& group, std::size_t event, const std::vector<Tally>& tallies) {
  Counted counted;
  for (const auto& [counter, factor] : group.counters.at(event)) {
    const Tally& tally = tallies[counter];
    if (!tally.scaled()) return std::nullopt;
    counted = {counted.value + factor * *tally.scaled() / group.runs, static_cast<double>(tally.sum().running_ns) / 1e9,
               share(tally.sum().running_ns, tally.sum().enabled_ns)};
  }
  return counted;
}

// An event that is in several groups was seen for the sum of their times.
std::map<std::size_t, Counted> pooled(const Stage& stage, const std::vector<Tally>& tallies) {
  std::map<std::size_t, Counted> all;
  for (const MetricGroup& group : stage.groups) {
    for (const std::size_t event : group.events) {
      const std::optional<Counted> counted = counted_in(group, event, tallies);
      if (!counted) continue;
      Counted& sum = all[event];
      sum.running_s += counted->running_s;
      sum.coverage = std::min(sum.coverage + counted->coverage, 1.0);
      sum.value += (counted->value - sum.value) * counted->running_s / sum.running_s;
    }
  }
  return all;
}

std::optional<double> own_tsc_rate() {
#if defined(__x86_64__)
  const double start_s = now_s();
  const u64 start = __builtin_ia32_rdtsc();
  while (now_s() - start_s < 0.001) {
  }
  return static_cast<double>(__builtin_ia32_rdtsc() - start) / (now_s() - start_s);
#else
  return std::nullopt;
#endif
}

}  // namespace

std::vector<StageValue> evaluate_stage(Model& model, const Stage& stage, const std::vector<Tally>& tallies,
                                       double duration_s, std::optional<double> tsc_hz) {
  const std::map<std::size_t, Counted> all = pooled(stage, tallies);
  std::map<const EventSet*, const MetricGroup*> running;
  Model::Inputs inputs{{}, {}, duration_s, tsc_hz};
  for (const MetricGroup& group : stage.groups) {
    if (!counted_in(group, *group.events.begin(), tallies)) continue;
    inputs.groups.push_back(&group.events);
    running[&group.events] = &group;
  }
  const auto counted = [&](std::size_t event, const EventSet* group) {
    if (group != nullptr) return counted_in(*running.at(group), event, tallies);
    return all.contains(event) ? std::optional{all.at(event)} : std::nullopt;
  };
  inputs.count = [&](std::size_t event, const EventSet* group) {
    const std::optional<Counted> found = counted(event, group);
    return found ? std::optional{found->value} : std::nullopt;
  };
  const std::vector<std::optional<double>> values = model.evaluate(stage.metrics, inputs);
  std::vector<StageValue> results;
  for (std::size_t i = 0; i < values.size(); ++i) {
    StageValue& result = results.emplace_back(StageValue{values[i], 1, values[i] ? 1e18 : 0});
    const EventSet& events = model.needs(stage.metrics[i]).events;
    const auto together = std::ranges::find_if(
        inputs.groups, [&](const EventSet* group) { return std::ranges::includes(*group, events); });
    for (const std::size_t event : events) {
      const Counted part = counted(event, together == inputs.groups.end() ? nullptr : *together).value_or(Counted{});
      result.coverage = std::min(result.coverage, part.coverage);
      result.counted_s = std::min(result.counted_s, part.running_s);
    }
    result.is_exact = result.coverage > 0.9999;
  }
  return results;
}

std::optional<double> tsc_rate(const MetricPlan& plan, const std::vector<Tally>& tallies) {
  const Reading counted = plan.tsc_counter ? tallies[*plan.tsc_counter].sum() : Reading{};
  if (counted.count > 0 && counted.running_ns > 0) return 1e9 * share(counted.count, counted.running_ns);
  if (std::ranges::none_of(plan.analyses, [](const Analysis& each) { return each.model.uses_tsc(); }))
    return std::nullopt;
  static const std::optional<double> own = own_tsc_rate();
  return own;
}

}  // namespace whystall
