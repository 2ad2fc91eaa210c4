#include "tools/monitor/monitor.hpp"

#include <fmt/core.h>

#include <ctime>

#include "analyse/shares.hpp"
#include "base/clock.hpp"
#include "base/strings.hpp"

namespace whystall {
namespace {

constexpr double wanted_cpu_s = 0.3;  // in one measurement: about 300 samples
constexpr double least_busy = 0.04;   // below this, one would not get 100
constexpr double longest_s = 3;
constexpr double stale_after_s = 900;  // older shares are no longer applied
constexpr double kept_for_s = 300;     // after a target has gone, so that its last totals are scraped
constexpr std::size_t most_entries = 10'000;

double clock_s(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

Monitor::Monitor(MonitorOptions options) : options_{std::move(options)}, updated_s_{now_s()} { discover(true); }

void Monitor::tell(const Finding& finding) {
  if (holds(told_, finding.id)) return;
  told_.push_back(finding.id);
  news_.push_back(finding);
}

void Monitor::discover(bool with_processes) {
  std::erase_if(entries_, [](const auto& each) {
    return each.second.is_gone && (each.second.is_past_limit || now_s() - each.second.seen_s > kept_for_s);
  });
  auto named = static_cast<std::size_t>(
      std::ranges::count(entries_, false, [](const auto& each) { return each.second.is_past_limit; }));
  for (Subject& watched : Subject::find(options_.list, with_processes)) {
    const std::pair key{watched.kind(), watched.name()};
    if (entries_.contains(key) || entries_.size() >= most_entries) continue;
    // One that has gone gives up its name, unless a scrape may still be due.
    const auto gone =
        named < options_.most_targets ? entries_.end() : std::ranges::find_if(entries_, [](const auto& each) {
          return each.second.is_gone && now_s() - each.second.seen_s > 60;
        });
    if (gone != entries_.end()) entries_.erase(gone), --named;
    Entry& entry =
        entries_.emplace(key, Entry{std::move(watched), {key.first, key.second}, options_.method}).first->second;
    entry.is_past_limit = named >= options_.most_targets;
    named += entry.is_past_limit ? 0 : 1;
    if (entry.is_past_limit)
      tell({"too-many-targets", "some targets are summed as \"other\"",
            fmt::format("only {} get labels of their own", options_.most_targets), "raise --max-targets"});
    account(entry, 1);
  }
}

PerCause& Monitor::seconds_of(Entry& entry) {
  return (entry.is_past_limit ? others_ : entry.totals).seconds[entry.method];
}

void Monitor::account(Entry& entry, double period_s) {
  // Its id may come to be another's.
  if (entry.is_gone && entry.totals.kind == "process") return;
  const double start_s = clock_s(CLOCK_PROCESS_CPUTIME_ID);
  const std::optional<CpuTimes> gained = entry.watched.advance();
  entry.is_gone = !gained || entry.watched.has_ended();
  entry.busy = gained && !entry.is_gone ? gained->user_s / period_s : 0;
  if (!gained) return;
  entry.seen_s = now_s();
  entry.undivided_s += gained->user_s;
  seconds_of(entry)[Cause::kernel] += gained->kernel_s;
  const double earned_s =
      options_.budget * (gained->user_s + gained->kernel_s) - (clock_s(CLOCK_PROCESS_CPUTIME_ID) - start_s);
  // Neither savings nor the cost of a long idle time pile up.
  entry.credit_s = std::min(std::max(entry.credit_s + earned_s, std::min(entry.credit_s, -0.01)), 0.05);
}

bool Monitor::measure(Entry& entry, double most_s) {
  const Subject::Candidates chosen = entry.watched.candidates(dice_);
  const double start_s = clock_s(CLOCK_PROCESS_CPUTIME_ID);
  const Expected<Result> result =
      chosen.processes.empty()
          ? Problem{"some time is counted as unknown", "its processes ended before they could be measured"}
          : options_.measure(chosen.processes, std::clamp(wanted_cpu_s / entry.busy, std::min(0.25, most_s), most_s));
  const double paused_s = result ? result->time.paused_s : 0;
  entry.credit_s -= clock_s(CLOCK_PROCESS_CPUTIME_ID) - start_s + paused_s;
  paused_s_ += paused_s;
  ++entry.tries;
  entry.totals.findings.clear();
  for (const Finding& finding :
       result ? result->findings : std::vector{finding_from("not-measured", result.problem())}) {
    if (finding.id == "interrupted") return false;
    add_once(entry.totals.findings, finding.id);
    if (has_word("denied not-measured no-tree no-decoder stuck-at-zero", finding.id)) tell(finding);
  }
  if (!result || !has_values(result->breakdown)) return true;
  const double user_s = result->time.user_s + result->time.spinning_s;
  PerCause& shares = entry.shares.emplace();
  shares.add(cause_shares(result->breakdown), chosen.coverage * (1 - share(result->time.spinning_s, user_s)));
  shares[Cause::waiting] = chosen.coverage * share(result->time.spinning_s, user_s);
  shares[Cause::unknown] += 1 - chosen.coverage;
  entry.method = result->method;
  entry.measured_s = now_s();
  entry.totals.measured_at_s = clock_s(CLOCK_REALTIME);
  return true;
}

void Monitor::settle(Entry& entry) {
  const bool has_shares = entry.shares && now_s() - entry.measured_s < stale_after_s;
  // A busy target's time waits a little for its first measurement.
  if (!has_shares && entry.tries == 0 && entry.busy >= least_busy && entry.undivided_s < 60 * entry.busy) return;
  const double seconds = std::exchange(entry.undivided_s, 0);
  if (has_shares)
    seconds_of(entry).add(*entry.shares, seconds);
  else if (seconds > 0)
    seconds_of(entry)[Cause::unknown] += seconds;
}

bool Monitor::update(double deadline_s) {
  const double period_s = std::max(now_s() - std::exchange(updated_s_, now_s()), 1e-3);
  std::vector<Entry*> due;
  for (auto& [key, entry] : entries_) {
    account(entry, period_s);
    if (entry.busy >= least_busy && (entry.credit_s > 0 || entry.tries == 0)) due.push_back(&entry);
  }
  std::ranges::stable_sort(due, {}, [](const Entry* entry) { return std::pair{entry->tries > 0, entry->measured_s}; });
  bool goes_on = true;
  for (Entry* entry : due) {
    if (goes_on && (entry == due.front() || now_s() < deadline_s)) goes_on = measure(*entry, longest_s);
  }
  for (auto& [key, entry] : entries_) settle(entry);
  discover(false);
  return goes_on;
}

void Monitor::glance() {
  for (auto& [key, entry] : entries_) entry.watched.glance();
}

MonitorSnapshot Monitor::snapshot() const {
  MonitorSnapshot snapshot{clock_s(CLOCK_REALTIME), {}, {}, clock_s(CLOCK_PROCESS_CPUTIME_ID), paused_s_};
  for (const auto& [key, entry] : entries_) {
    if (entry.is_past_limit)
      add_once(snapshot.findings, std::string{"too-many-targets"});
    else
      snapshot.targets.push_back(entry.totals);
  }
  if (!others_.seconds.empty()) snapshot.targets.push_back(others_);
  if (entries_.empty()) snapshot.findings.emplace_back("no-targets");
  return snapshot;
}

bool Monitor::is_done() const {
  return !options_.list.machine && options_.list.cgroups.empty() &&
         std::ranges::all_of(entries_, [](const auto& each) { return each.second.is_gone; });
}

}  // namespace whystall
