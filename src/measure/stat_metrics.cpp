#include "measure/stat_metrics.hpp"

#include <fmt/core.h>

#include "measure/trees.hpp"

namespace whystall {
namespace {

void add_values(Sources& sources, MetricPlan& metrics, std::vector<Count>& rows, const std::vector<Tally>& tallies,
                const Span& span) {
  const std::size_t cpus = rows.empty() ? 0 : rows.back().cpus;
  for (Analysis& analysis : metrics.analyses) {
    const Tree tree = tree_of(analysis, {tallies, span.elapsed_s, tsc_rate(metrics, tallies)});
    const std::string type =
        sources.core_count() > 1 ? fmt::format(" ({})", sources.core(analysis.model.core()).pmu) : "";
    const auto add = [&](const std::string& name, std::optional<double> value, const std::string& unit,
                         bool is_doubted) {
      const std::string title =
          fmt::format("{}  {}{}{}", unit.starts_with('%') ? "%" : unit, name, type, is_doubted ? " (unreliable)" : "");
      // A row with no event is only its figure. Its value is the figure's, so that repeated runs average it.
      rows.push_back({.event = "",
                      .value = value,
                      .status = value ? CountStatus::counted : CountStatus::not_counted,
                      .cpus = cpus,
                      .figures = {{value, title, Figure::Form::metric}}});
    };
    if (tree.counted_s == 0 && sources.core_count() > 1) continue;
    for (const Node& node : tree.nodes)
      add(node.name, node.percent, node.unit, node.doubt == Node::Doubt::out_of_range);
    for (const MetricValue& metric : tree.metrics) add(metric.name, metric.value, metric.unit, false);
  }
}

}  // namespace

std::optional<Problem> add_metrics(Sources& sources, const MetricChoice& choice, StatPlan& plan, MetricPlan& metrics,
                                   StatOptions& options) {
  const std::size_t first = plan.counters.counters.size();
  Expected<MetricPlan> planned = plan_metrics(sources, choice, plan.counters);
  if (!planned) return planned.problem();
  metrics = std::move(*planned);
  if (metrics.analyses.empty() && !metrics.findings.empty())
    return Problem{metrics.findings[0].what, metrics.findings[0].cause, metrics.findings[0].remedy};
  for (std::size_t number = first; number < plan.counters.counters.size(); ++number) {
    const CounterSpec& counter = plan.counters.counters[number];
    const bool needs_pmu =
        !contains(counter.name, "/") && (counter.core ? sources.core_count() > 1 : counter.pmu->is_shared);
    const Count blank{.event = needs_pmu ? fmt::format("{}/{}/", counter.pmu->name, counter.name) : counter.name,
                      .context = counter.pmu->name,
                      .is_hardware = counter.core.has_value(),
                      .is_per_core_type = counter.core && sources.core_count() > 1};
    plan.rows.push_back({blank, counter.name, {{number, 1}}});
  }
  options.add_rows = [&](std::vector<Count>& rows, const std::vector<Tally>& tallies, const Span& span) {
    add_values(sources, metrics, rows, tallies, span);
  };
  return std::nullopt;
}

}  // namespace whystall
