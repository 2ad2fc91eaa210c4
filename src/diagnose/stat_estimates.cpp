#include "diagnose/stat_estimates.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analyse/rates.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "pmu/metrics/figures.hpp"

namespace whystall {
namespace {

struct Stall {
  std::string_view role, nodes, unit;
};

// A frontend that recovers from a wrong branch delivers nothing either.
constexpr auto stalls = std::to_array<Stall>({{"stalled-cycles-frontend", "fetch branch", "frontend cycles idle"},
                                              {"stalled-cycles-backend", "backend", "backend cycles idle"},
                                              {"stalled-cycles-memory", "memory", "memory cycles idle"},
                                              {"stalled-cycles-l2", "l2", "L2 cycles idle"},
                                              {"stalled-cycles-l3", "l3", "L3 cycles idle"},
                                              {"stalled-cycles-dram", "dram", "DRAM cycles idle"}});

bool is_gap(const Count& row) {
  const bool wants_user_mode = contains(row.context, " u");
  return can_be_estimated(row.role) && (!row.value || row.is_suspect) && wants_user_mode && !row.is_per_core_type;
}

std::optional<Count> stalled_cycles(const Stall& stall, const Result& sampled) {
  if (!sampled.sampling.clock_hz || !has_values(sampled.breakdown)) return std::nullopt;
  double percent = 0;
  double margin = 0;
  for (const Node& node : sampled.breakdown) {
    if (!has_word(stall.nodes, node.name)) continue;
    if (!node.percent) return std::nullopt;
    percent += *node.percent;
    margin = std::hypot(margin, node.margin.value_or(0));
  }
  const double cycles = sampled.time.user_s * *sampled.sampling.clock_hz;
  Count count{"", std::round(percent / 100 * cycles)};
  count.margin = std::round(margin / 100 * cycles);
  count.formula = fmt::format("the sampled share of {} * user time * {:.2f} GHz",
                              replace_all(stall.nodes, " ", " and "), *sampled.sampling.clock_hz / 1e9);
  count.figures = {{percent, std::string{stall.unit}, Figure::Form::percent}};
  return count;
}

std::optional<Count> estimate_of(const std::string& role, const Result& sampled) {
  if (const auto* stall = std::ranges::find(stalls, role, &Stall::role); stall != stalls.end())
    return stalled_cycles(*stall, sampled);
  const auto found = std::ranges::find(sampled.counts, role, &Count::role);
  if (found == sampled.counts.end() || found->status != CountStatus::estimated) return std::nullopt;
  Count count = *found;
  // Ratios keep their value even if the other row was not asked for. Rates come from the table's own clock.
  std::erase_if(count.figures, [](const Figure& figure) { return !figure.value; });
  if (role == "cycles") count.figures = {{sampled.sampling.clock_hz.value() / 1e9, "GHz"}};
  return count;
}

}  // namespace

bool can_be_estimated(std::string_view role) {
  return std::ranges::count(stalls, role, &Stall::role) > 0 || is_estimated_event(role);
}

void fill_gaps(StatTable& table, const Result& sampled) {
  Finding finding{
      "estimated", "these are estimates from sampling, of user mode only",
      fmt::format("they rest on {} samples and {} replays in {}, at the {:.2f} GHz that this core was "
                  "measured to run at",
                  format_count(sampled.sampling.samples), format_count(sampled.sampling.replays),
                  format_seconds(sampled.time.user_s), sampled.sampling.clock_hz.value_or(0) / 1e9),
      "sampling adds context switches and time to the other rows; `whystall COMMAND` gives the source lines"};
  const bool had_gap = has_gap(table);
  for (Count& row : table.rows) {
    std::optional<Count> estimate = is_gap(row) ? estimate_of(row.role, sampled) : std::nullopt;
    if (!estimate) continue;
    row.value = estimate->value;
    row.margin = estimate->margin;
    row.formula = std::move(estimate->formula);
    row.figures = std::move(estimate->figures);
    row.status = CountStatus::estimated;
    row.is_suspect = false;
    row.spread_percent.reset();
    row.enabled_ns = row.running_ns = static_cast<u64>(sampled.time.user_s * 1e9);
    finding.events.push_back(row.event);
  }
  derive_figures(table.rows, table.elapsed_s());
  if (!finding.events.empty()) table.findings.push_back(std::move(finding));
  for (const Finding& own : sampled.findings) {
    if (had_gap && !has_word("no-pmu mostly-waiting", own.id)) add_finding(table.findings, own);
  }
}

bool has_gap(const StatTable& table) { return std::ranges::any_of(table.rows, is_gap); }

void offer_estimate(StatTable& table) {
  const auto reason = std::ranges::find_if(
      table.findings, [](const Finding& finding) { return has_word("no-pmu denied", finding.id); });
  if (has_gap(table) && reason != table.findings.end())
    reason->remedy = "--estimate gives cycles, instructions and stalls by sampling. As for counters: " + reason->remedy;
}

}  // namespace whystall
