#include "pmu/metrics/evaluate.hpp"

#include <algorithm>

namespace whystall {
namespace {

struct Evaluator {
  const std::vector<BoundMetric>& metrics;
  const MetricInputs& inputs;
  std::map<std::pair<std::size_t, const EventSet*>, std::optional<double>> known{};

  std::optional<double> value_of(std::size_t number, const EventSet* group) {
    const BoundMetric& metric = metrics[number];
    if (!metric.formula) return std::nullopt;
    // Counts from one group saw the same instants, so their ratios are exact.
    const auto has_all = [&](const EventSet* each) { return std::ranges::includes(*each, metric.events); };
    if (const auto best = std::ranges::find_if(inputs.groups, has_all); group == nullptr && best != inputs.groups.end())
      group = *best;
    if (const auto found = known.find({number, group}); found != known.end()) return found->second;
    return known[{number, group}] =
               metric.formula->evaluate([&](std::size_t name) { return value_of(metric.operands[name], group); });
  }

  std::optional<double> value_of(const Operand& operand, const EventSet* group) {
    switch (operand.kind) {
      case Operand::Kind::constant: return operand.value;
      case Operand::Kind::metric: return value_of(operand.number, group);
      case Operand::Kind::event: return inputs.count(operand.number, group);
      case Operand::Kind::duration: return inputs.duration_s * operand.value;
      case Operand::Kind::tsc_rate: return inputs.tsc_hz;
      case Operand::Kind::tsc_ticks:
        return inputs.tsc_hz ? std::optional{*inputs.tsc_hz * inputs.duration_s} : std::nullopt;
      default: return std::nullopt;
    }
  }
};

}  // namespace

std::vector<std::optional<double>> evaluate(const std::vector<BoundMetric>& metrics,
                                            const std::vector<std::size_t>& wanted, const MetricInputs& inputs) {
  Evaluator evaluator{metrics, inputs};
  std::vector<std::optional<double>> values;
  for (const std::size_t number : wanted) {
    const std::optional<double> value = evaluator.value_of(number, nullptr);
    values.push_back(value ? std::optional{*value * metrics[number].factor} : std::nullopt);
  }
  return values;
}

bool is_flagged(const std::vector<BoundMetric>& metrics, std::size_t number,
                const std::map<std::size_t, double>& values) {
  const BoundMetric& metric = metrics[number];
  if (!values.contains(number)) return false;
  if (metric.threshold.empty()) return metric.level > 0 && values.at(number) > (metric.level == 1 ? 20.0 : 10.0);
  const Expected<Formula> threshold = Formula::parse(metric.threshold);
  // A threshold is in the terms of the formulas, before they are scaled to their units.
  const auto unscaled = [&](std::size_t name) -> std::optional<double> {
    for (const auto& [other, value] : values) {
      if (same_name(metrics[other].name, threshold->names()[name])) return value / metrics[other].factor;
    }
    return std::nullopt;
  };
  return threshold && threshold->evaluate(unscaled).value_or(0) != 0;
}

Node node_for(const std::vector<BoundMetric>& metrics, std::size_t number, std::optional<double> value) {
  const BoundMetric& metric = metrics[number];
  return {.name = metric.name,
          .level = metric.level,
          .parent = metric.parent ? std::optional{metrics[*metric.parent].name} : std::nullopt,
          .percent = value,
          .margin = {},
          .unit = metric.unit,
          .description = metric.description,
          .locate = metric.locate,
          .doubt = value && (*value < -3 || *value > 105) ? Doubt::out_of_range : Doubt::none};
}

}  // namespace whystall
