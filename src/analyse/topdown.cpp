#include "analyse/topdown.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include "pmu/metrics/trees.hpp"

namespace whystall {
namespace {

// One for each type of core that has metrics. Its `cpu_s` is how long they were counted.
std::vector<Part> parts_by_type(const Counts& counts, const TreeInputs& inputs, const std::string& scope) {
  std::map<std::size_t, Part> types;
  for (const MetricTree& tree : counts.trees) {
    TreeValues values = values_of(tree, inputs);
    Part& part = types[tree.core];
    const std::string type = counts.core_types.size() > 1 ? counts.core_types[tree.core] : "";
    part.scope = scope.empty() || type.empty() ? scope + type : fmt::format("{} {}", scope, type);
    part.cpu_s = std::max(part.cpu_s, values.counted_s);
    append(part.breakdown, std::move(values.nodes));
    append(part.metrics, std::move(values.metrics));
  }
  std::vector<Part> parts;
  parts.reserve(types.size());
  for (auto& [core, part] : types) parts.push_back(std::move(part));
  return parts;
}

// Metrics that are counts or times then come out as those of one run.
TreeInputs per_run(const Counts& counts, const std::vector<Tally>& tallies, double elapsed_s) {
  TreeInputs inputs = inputs_of(counts, tallies, elapsed_s / counts.runs);
  inputs.sums_runs = true;
  return inputs;
}

Part without_descriptions(Part part) {
  for (Node& node : part.breakdown) node.description.clear();
  return part;
}

std::vector<Part> counted_intervals(const Counts& counts) {
  std::vector<Part> parts;
  for (const Period& interval : counts.intervals) {
    for (const ScopeCounts& scope : interval.scopes) {
      for (Part& part : parts_by_type(counts, inputs_of(counts, scope.tallies, interval.elapsed_s), scope.label)) {
        part.time_s = interval.end_s;
        if (part.scope.empty()) part.scope = "interval";
        if (part.cpu_s > 0) parts.push_back(without_descriptions(std::move(part)));
      }
    }
  }
  return parts;
}

std::vector<Count> counter_rows(const Counts& counts, const std::vector<Tally>& tallies, double passes) {
  std::vector<Count> rows;
  for (std::size_t counter = 0; counter < tallies.size(); ++counter) {
    const Tally& tally = tallies[counter];
    if (tally.sum.enabled_ns == 0) continue;
    rows.push_back({.event = counts.counters[counter].name,
                    .value = tally.scaled() ? std::optional{*tally.scaled() / passes} : std::nullopt,
                    .status = tally.scaled() ? CountStatus::counted : CountStatus::not_counted,
                    .scope = counts.counters[counter].scope,
                    .enabled_ns = tally.sum.enabled_ns,
                    .running_ns = tally.sum.running_ns});
  }
  return rows;
}

}  // namespace

Topdown topdown_of(const Counts& counts) {
  const Period& sum = counts.periods.front();
  const std::vector<Tally> tallies = sum.whole(counts.counters.size());
  TreeInputs whole = per_run(counts, tallies, sum.elapsed_s);
  whole.batches = counts.batches;
  const double passes = std::ceil(share(counts.runs, counts.runs_per_pass));

  Topdown found{whole.duration_s,
                parts_by_type(counts, whole, ""),
                counted_intervals(counts),
                {},
                counter_rows(counts, tallies, passes)};
  std::ranges::stable_sort(found.types, std::greater{}, [](const Part& part) {
    return std::pair{!part.breakdown.empty(), part.cpu_s};
  });
  std::vector<Part> places = counts.core_types.size() > 1 ? found.types : std::vector<Part>{};
  for (const ScopeCounts& scope : sum.scopes) {
    if (!scope.label.empty())
      append(places, parts_by_type(counts, per_run(counts, scope.tallies, sum.elapsed_s), scope.label));
  }
  for (Part& part : places) {
    part.cpu_s /= passes;
    if (part.cpu_s > 0) found.parts.push_back(std::move(part));
  }
  for (const auto& [name, period] : counts.regions) {
    const std::vector<Tally> own = period.whole(counts.counters.size());
    const std::vector<Part> types = parts_by_type(counts, per_run(counts, own, period.elapsed_s), "");
    Part& part = found.regions[name] = without_descriptions(*std::ranges::max_element(types, {}, &Part::cpu_s));
    part.cpu_s = period.elapsed_s / counts.runs;
  }
  for (const MetricTree& tree : counts.trees) found.phase_shift = std::max(found.phase_shift, phase_shift(tree, whole));
  return found;
}

}  // namespace whystall
