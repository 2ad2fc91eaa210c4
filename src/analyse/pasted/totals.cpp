#include "analyse/pasted/totals.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>
#include <unordered_map>

#include "analyse/pasted/names.hpp"

namespace whystall {
namespace {

// perf prints no enabled time. Only its ratio to the running time matters.
constexpr u64 nominal_ns = 1'000'000'000'000;

Count blank_for(const PastedEvent& event) {
  const PrintedName name = read_printed_name(event.name);
  std::string modes;
  for (const char mode : {'u', 'k', 'h', 'G', 'H'}) modes += Modifiers{name.modifiers}.excludes(mode) ? '-' : mode;
  return {.event = event.name,
          .unit = event.unit,
          .cgroup = event.cgroup,
          .input = event.name,
          .role = name.role,
          .context = fmt::format("{} {} {}", name.pmu, modes, event.cgroup),
          .is_hardware = name.is_hardware};
}

struct Sum {
  u32 event = 0;
  double value = 0;
  double running = 0;
  double spread = PastedRow::absent;
  std::size_t rows = 0, valued = 0, timed = 0, unsupported = 0, unreadable = 0;

  void add(const PastedRow& row) {
    ++rows;
    value += row.has_value() ? row.value : 0;
    valued += row.has_value() ? 1U : 0U;
    unsupported += row.status == CountStatus::not_supported ? 1U : 0U;
    unreadable += row.is_unreadable ? 1U : 0U;
    spread = rows == 1 ? row.spread_percent : PastedRow::absent;
    // A row that is not counted at 100% is one in which nothing ran.
    if (row.status == CountStatus::counted || row.running_percent == 0) {
      running += row.running_percent < 0 ? 100 : row.running_percent;
      ++timed;
    }
  }

  [[nodiscard]] Count count(Count made) const {
    if (valued > 0 && unreadable == 0) made.value = value;
    made.is_suspect = unreadable > 0;
    made.is_fractional = value != std::floor(value);
    made.status = valued + unreadable > 0 ? CountStatus::counted
                                          : (unsupported > 0 ? CountStatus::not_supported : CountStatus::not_counted);
    if (spread >= 0) made.spread_percent = spread;
    made.enabled_ns = made.status == CountStatus::not_supported ? 0 : nominal_ns;
    made.running_ns = static_cast<u64>(std::llround(std::min(share(running, timed), 100.0) * (nominal_ns / 100.0)));
    return made;
  }
};

void mark_core_types(std::vector<Count>& counts) {
  std::set<std::string_view> pmus;
  for (const Count& count : counts) pmus.insert(pmu_of(count));
  pmus.erase("");
  for (Count& count : counts) count.is_per_core_type = pmus.size() > 1 && !pmu_of(count).empty();
}

// It stops after `most` of them.
std::vector<Sum> sums_in(const PastedRun& run, std::size_t most) {
  struct Seen {
    double time_s = 0;
    std::size_t times = 0;
  };
  std::unordered_map<u64, Seen> seen;
  std::unordered_map<u32, std::vector<std::size_t>> sums_of;
  std::vector<Sum> sums;
  for (const PastedRow& row : run.rows) {
    Seen& before = seen[u64{row.event} << 32 | row.scope];
    if (std::exchange(before.time_s, row.time_s) != row.time_s) before.times = 0;
    std::vector<std::size_t>& own = sums_of[row.event];
    if (before.times == own.size()) {
      own.push_back(sums.size());
      sums.push_back({row.event});
    }
    sums[own[before.times++]].add(row);
    if (sums.size() == most) break;
  }
  return sums;
}

}  // namespace

std::string_view pmu_of(const Count& count) { return cut(count.context, ' ').first; }

bool has_few_totals(const PastedRun& run, std::size_t most) {
  return run.rows.size() <= most || sums_in(run, most + 1).size() <= most;
}

std::vector<Count> totals_of(const PerfOutput& output, const PastedRun& run) {
  std::map<u32, Count> blanks;
  std::vector<Count> totals;
  for (const Sum& sum : sums_in(run, run.rows.size())) {
    if (!blanks.contains(sum.event)) blanks[sum.event] = blank_for(output.events[sum.event]);
    totals.push_back(sum.count(blanks[sum.event]));
  }
  mark_core_types(totals);
  return totals;
}

std::vector<Cell> cells_of(const PerfOutput& output, const PastedRun& run) {
  std::vector<Cell> cells;
  std::map<std::pair<double, u32>, std::size_t> numbers;
  std::set<double> times{0};
  const auto cell_at = [&](double time_s, u32 scope) -> Cell* {
    if ((time_s < 0 && scope == 0) || cells.size() > most_cells) return nullptr;
    const auto [entry, is_new] = numbers.try_emplace({time_s, scope}, cells.size());
    if (is_new) cells.push_back({time_s < 0 ? std::nullopt : std::optional{time_s}, output.scopes[scope]});
    times.insert(std::max(time_s, 0.0));
    return &cells[entry->second];
  };
  std::map<u32, Count> blanks;
  for (const PastedRow& row : run.rows) {
    Cell* cell = cell_at(row.time_s, row.scope);
    if (cell == nullptr) continue;
    if (!blanks.contains(row.event)) blanks[row.event] = blank_for(output.events[row.event]);
    Sum sum;
    sum.add(row);
    cell->counts.push_back(sum.count(blanks[row.event]));
  }
  for (const PrintedMetric& metric : run.metrics) {
    if (Cell* cell = cell_at(metric.time_s, metric.scope)) cell->metrics.push_back(metric);
  }
  for (Cell& cell : cells)
    cell.length_s = cell.time_s > 0.0 ? *cell.time_s - *std::prev(times.find(*cell.time_s)) : run.elapsed_s.value_or(0);
  return cells;
}

double duration_of(const PastedRun& run, const std::vector<Count>& totals) {
  const auto tool = std::ranges::find(totals, "duration_time", &Count::role);
  const bool is_split = std::ranges::any_of(run.rows, [](const PastedRow& row) { return row.scope != 0; });
  if (tool != totals.end() && tool->value && !(is_split && run.elapsed_s)) return *tool->value / 1e9;
  if (run.elapsed_s || run.rows.empty() || run.rows[0].time_s < 0) return run.elapsed_s.value_or(0);
  // An excerpt may start long after the first interval, whose length is then known only from the second.
  const double first_s = run.rows[0].time_s;
  const auto second = std::ranges::find_if(run.rows, [&](const PastedRow& row) { return row.time_s > first_s; });
  return second == run.rows.end() ? 0 : run.rows.back().time_s - first_s + std::min(first_s, second->time_s - first_s);
}

}  // namespace whystall
