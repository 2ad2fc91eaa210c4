#include "diagnose/stall_estimates.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/strings.hpp"
#include "base/text.hpp"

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

const Stall* gap_in(const Count& row) {
  const auto* stall = std::ranges::find(stalls, row.role, &Stall::role);
  const bool wants_user_mode = contains(row.context, " u");
  return stall != stalls.end() && (!row.value || row.is_suspect) && wants_user_mode && !row.is_per_core_type ? stall
                                                                                                             : nullptr;
}

}  // namespace

void estimate_stalls(StatTable& table, const Result& sampled, double core_hz) {
  Finding finding{
      "estimated", "the stalled cycles are estimates from sampling",
      fmt::format("they are shares of {} in user mode, from {} samples, at the {:.2f} GHz that this core was measured "
                  "to run at",
                  format_seconds(sampled.time.user_s), format_count(sampled.sampling.samples), core_hz / 1e9),
      "sampling adds context switches and time to the other rows; `whystall COMMAND` gives the margins and the source "
      "lines"};
  bool has_gap = false;
  for (Count& row : table.rows) {
    const Stall* stall = gap_in(row);
    std::optional<double> percent;
    for (const Node& node : sampled.breakdown) {
      if (stall != nullptr && has_word(stall->nodes, node.name) && node.percent)
        percent = percent.value_or(0) + *node.percent;
    }
    has_gap = has_gap || stall != nullptr;
    if (!percent) continue;
    row.value = std::round(*percent / 100 * sampled.time.user_s * core_hz);
    row.status = CountStatus::estimated;
    row.is_suspect = false;
    row.enabled_ns = row.running_ns = static_cast<u64>(sampled.time.user_s * 1e9);
    row.formula = fmt::format("the sampled share of {} * user time * {:.2f} GHz",
                              replace_all(stall->nodes, " ", " and "), core_hz / 1e9);
    row.figures = {{percent, std::string{stall->unit}, Figure::Form::percent}};
    finding.events.push_back(row.event);
  }
  if (!finding.events.empty()) table.findings.push_back(std::move(finding));
  for (const Finding& own : sampled.findings) {
    if (has_gap && !has_word("no-pmu mostly-waiting", own.id)) add_finding(table.findings, own);
  }
}

bool has_stall_gap(const StatTable& table) {
  return std::ranges::any_of(table.rows, [](const Count& row) { return gap_in(row) != nullptr; });
}

void offer_estimate(StatTable& table) {
  const auto reason = std::ranges::find_if(
      table.findings, [](const Finding& finding) { return has_word("no-pmu denied", finding.id); });
  if (has_stall_gap(table) && reason != table.findings.end())
    reason->remedy = "--estimate gives the stalled cycles by sampling. For counters, " + reason->remedy;
}

}  // namespace whystall
