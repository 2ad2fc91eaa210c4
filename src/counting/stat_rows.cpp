#include "counting/stat_rows.hpp"

#include <fmt/core.h>

#include <cmath>

namespace whystall {
namespace {

void fill_from_tool(Count& count, const Span& span) {
  const std::optional<double> cpu_s = count.role == "user_time" ? span.user_s : span.kernel_s;
  const std::optional<double> seconds = count.role == "duration_time" ? span.elapsed_s : cpu_s;
  count.status = seconds ? CountStatus::counted : CountStatus::not_counted;
  if (!seconds) return;
  count.value = std::round(*seconds * 1e9);
  count.cpus = 1;
  count.raw = count.enabled_ns = count.running_ns = static_cast<u64>(*count.value);
}

// As perf names an event that it could count only in user mode.
void name_as_user_only(Count& count) {
  const std::size_t end = count.event.find_last_of(":/");
  const bool has_place =
      end != std::string::npos && (end + 1 == count.event.size() || Modifiers{}.add(count.event.substr(end + 1)));
  count.event += has_place ? "u" : ":u";
  count.context = replace_all(count.context, " ukh", " u--");
}

void fill_from_counters(Count& count, const StatRow& row, const std::vector<Tally>& tallies, bool scales) {
  double sum = 0;
  double largest = 0;
  bool is_whole = true;
  Reading total;
  for (const StatRow::Part& part : row.parts) {
    const Tally& tally = tallies[part.counter];
    const double value = part.factor * (scales ? tally.scaled().value_or(0) : static_cast<double>(tally.sum().count));
    sum += value;
    largest = std::max(largest, value);
    // A type of core that the task never ran on adds nothing, but one part that never got a counter spoils the sum.
    is_whole = is_whole && (tally.scaled() || tally.sum().enabled_ns == 0);
    total.add(tally.sum());
  }
  const u64 share_out = row.basis == Basis::direct ? 1 : row.parts.size();
  count.raw = total.count;
  count.enabled_ns = total.enabled_ns / share_out;
  count.running_ns = is_whole ? total.running_ns / share_out : 0;
  count.status = row.basis == Basis::estimated ? CountStatus::estimated : CountStatus::counted;
  if (count.running_ns == 0) count.status = CountStatus::not_counted;
  // Counters that take turns can put a small difference just below zero.
  if (count.running_ns > 0) count.value = sum < 0 && -sum < 0.02 * largest ? 0 : sum;
}

}  // namespace

std::vector<Count> rows_in(const StatPlan& plan, const CounterSet& counters,
                           const std::vector<std::vector<std::size_t>>& places, const std::vector<Tally>& tallies,
                           const Span& span, bool scales) {
  const std::vector<CounterState>& states = counters.states();
  std::vector<Count> rows;
  for (const StatRow& row : plan.rows) {
    Count count = row.blank;
    count.input = row.input;
    bool is_refused = false;
    for (const StatRow::Part& part : row.parts) {
      is_refused = is_refused || states[part.counter].error != 0;
      count.cpus = std::max(count.cpus, places[part.counter].size());
    }
    if (row.parts.empty()) {
      fill_from_tool(count, span);
    } else if (!is_refused && count.cpus == 0) {
      continue;
    } else if (!is_refused) {
      fill_from_counters(count, row, tallies, scales);
      if (states[row.parts[0].counter].concessions.user_only) name_as_user_only(count);
    }
    rows.push_back(std::move(count));
  }
  return rows;
}

void RowMeans::add(const std::vector<Count>& rows) {
  std::map<std::string, int> repeats;
  for (const Count& row : rows) {
    const std::string name = row.scope + '\n' + row.event;
    const auto [at, is_new] = numbers_.try_emplace(fmt::format("{}\n{}", name, repeats[name]++), sums_.size());
    if (is_new) sums_.push_back({row});
    Sums& sums = sums_[at->second];
    if (!is_new) {
      sums.row.raw += row.raw;
      sums.row.enabled_ns += row.enabled_ns;
      sums.row.running_ns += row.running_ns;
      sums.row.status = std::min(sums.row.status, row.status);
    }
    ++sums.runs;
    // A run in which the task never ran, or never on that type of core, had none of its events.
    if (!row.value && !(!row.event.empty() && row.status == CountStatus::not_counted && row.enabled_ns == 0)) continue;
    const double step = row.value.value_or(0) - sums.mean;
    sums.mean += step / ++sums.counted;
    sums.squares += step * (row.value.value_or(0) - sums.mean);
  }
}

std::vector<Count> RowMeans::rows() const {
  std::vector<Count> means;
  for (const Sums& sums : sums_) {
    Count& row = means.emplace_back(sums.row);
    for (u64* total : {&row.raw, &row.enabled_ns, &row.running_ns}) *total /= static_cast<u64>(sums.runs);
    if (row.status > CountStatus::estimated) continue;
    row.value = sums.mean;
    if (row.event.empty()) row.figures.at(0).value = sums.mean;
    if (sums.counted > 1)
      row.spread_percent = 100 * share(std::sqrt(sums.squares / (sums.counted - 1) / sums.counted), sums.mean);
  }
  return means;
}

}  // namespace whystall
