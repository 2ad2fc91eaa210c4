#include "measure/stat_session.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/clock.hpp"
#include "diagnose/count_findings.hpp"
#include "measure/open_findings.hpp"
#include "metrics/figures.hpp"

namespace whystall {
namespace {

constexpr double check_every_s = 0.05;
constexpr std::size_t most_kept_rows = 1'000'000;

}  // namespace

std::optional<Failure> StatSession::begin(std::optional<pid_t> child) {
  opened_.reset();
  Expected<OpenedTarget> opened = open_target(plan_.counters, options_.target, child, options_.delay_s == 0, sources_);
  if (!opened)
    return Failure{opened.problem().error_number == EMFILE ? Failure::Kind::measuring : Failure::Kind::bad_input,
                   opened.problem()};
  opened_ = std::move(*opened);
  const std::vector<CounterState>& states = opened_->counters.states();
  const std::vector<Finding> refusals = open_findings(plan_.counters, *opened_, options_.target, sources_);
  for (const Finding& finding : refusals) add_finding(findings_, finding);
  const auto denial = std::ranges::find(refusals, "denied", &Finding::id);
  is_denied_ = denial != refusals.end() &&
               std::ranges::none_of(states, [](const CounterState& state) { return state.error == 0; });
  if (is_denied_ && !child) return Failure{Failure::Kind::measuring, {denial->what, denial->cause, denial->remedy}};

  scopes_ = scopes_of(opened_->counters, options_.target.aggregation, sources_.platform().files);
  total_.clear();
  for (const CounterState& state : states) total_.emplace_back(state.places.size());
  has_command_ = child.has_value();
  is_waiting_ = options_.delay_s > 0;
  intervals_shown_ = 0;
  if (options_.delay_s != 0) options_.on_message("Events disabled\n");
  if (options_.delay_s == 0) opened_->counters.set_enabled(true, false);
  started_s_ = last_interval_s_ = now_s();
  interval_due_s_ = started_s_ + options_.interval_s;
  check_due_s_ = started_s_ + check_every_s;
  return std::nullopt;
}

double StatSession::due_s() const {
  double due = now_s() + 3600;
  if (options_.target.is_attached() && !has_command_) due = check_due_s_;
  if (is_waiting_) return std::min(due, started_s_ + options_.delay_s);
  if (options_.interval_s > 0) due = std::min(due, interval_due_s_);
  return options_.timeout_s > 0 ? std::min(due, started_s_ + options_.timeout_s) : due;
}

std::vector<int> StatSession::descriptors() const {
  return control_ != nullptr ? control_->descriptors() : std::vector<int>{};
}

void StatSession::set_enabled(bool enabled) {
  opened_->counters.set_enabled(enabled);
  is_waiting_ = false;
  options_.on_message(enabled ? "Events enabled\n" : "Events disabled\n");
}

bool StatSession::obey(const std::string& command) {
  const auto [verb, name] = cut(command, ' ');
  const bool switches = verb == "enable" || verb == "disable";
  if (switches && name.empty()) set_enabled(verb == "enable");
  for (std::size_t group = 0; switches && group < plan_.counters.groups.size(); ++group) {
    if (plan_.counters.counters[plan_.counters.groups[group].counters.front()].name == name)
      opened_->counters.set_group_enabled(group, verb == "enable");
  }
  if (switches && options_.interval_s > 0) report_interval();
  if (!switches && verb != "ping" && verb != "stop")
    options_.on_message("whystall: --control takes enable, disable, ping and stop\n");
  control_->acknowledge();
  return verb != "stop";
}

bool StatSession::tick() {
  bool goes_on = true;
  if (is_waiting_ && now_s() >= started_s_ + options_.delay_s) {
    set_enabled(true);
    started_s_ = last_interval_s_ = now_s();
    interval_due_s_ = started_s_ + options_.interval_s;
  }
  for (const std::string& command : control_ != nullptr ? control_->take() : std::vector<std::string>{})
    goes_on = obey(command) && goes_on;
  if (!is_waiting_ && options_.interval_s > 0 && now_s() >= interval_due_s_) {
    report_interval();
    // The times stay on one grid, so that being late never adds up.
    interval_due_s_ =
        started_s_ + options_.interval_s * (std::floor((last_interval_s_ - started_s_) / options_.interval_s) + 1);
    goes_on = goes_on && ++intervals_shown_ != options_.most_intervals;
  }
  if (!is_waiting_ && options_.timeout_s > 0 && now_s() >= started_s_ + options_.timeout_s) goes_on = false;
  was_cut_short_ = !goes_on;
  if (options_.target.is_attached() && !has_command_ && now_s() >= check_due_s_) {
    check_due_s_ = now_s() + check_every_s;
    goes_on = goes_on && is_alive(options_.target);
  }
  return goes_on;
}

Readings StatSession::take() {
  Readings gained = opened_->counters.take();
  for (std::size_t counter = 0; counter < gained.size(); ++counter) {
    for (std::size_t place = 0; place < gained[counter].size(); ++place) {
      if (plan_.counters.counters[counter].is_snapshot) total_[counter][place].count = 0;
      total_[counter][place].add(gained[counter][place]);
    }
  }
  return gained;
}

void StatSession::report_interval() {
  const double time_s = now_s();
  const double length_s = time_s - std::exchange(last_interval_s_, time_s);
  StatTable table{rows_of(take(), {length_s}), {length_s}};
  for (Count& row : table.rows) row.time_s = time_s - started_s_;
  judge(table.rows, length_s, findings_);
  table.findings = findings_for(table.rows);
  options_.on_interval(table);
  if (options_.keeps_intervals && intervals_.size() < most_kept_rows) append(intervals_, std::move(table.rows));
  if (options_.keeps_intervals && intervals_.size() >= most_kept_rows)
    add_finding(findings_, {"too-many-rows", "the saved result lacks the later intervals",
                            "it holds at most a million rows", "use a longer interval"});
}

void StatSession::end(const Ending& ending) {
  const double end_s = now_s();
  opened_->counters.set_enabled(false);
  if (options_.interval_s > 0 && !(was_cut_short_ && options_.most_intervals > 0)) report_interval();
  take();
  if (is_waiting_)
    add_finding(findings_,
                {"too-short", "nothing was counted", "the run ended before the delay did", "use a shorter delay"});
  const double elapsed_s = end_s - started_s_;
  const bool is_own = !options_.target.is_attached() && !options_.target.is_cpu_wide();
  spans_.push_back({elapsed_s, is_own ? ending.user_s : std::nullopt, is_own ? ending.kernel_s : std::nullopt});
  means_.add(rows_of(total_, {elapsed_s, ending.user_s, ending.kernel_s}));
  if (const std::optional<Finding> finding =
          hotplug_finding(opened_->counters, plan_.counters, total_, sources_.platform()))
    add_finding(findings_, *finding);
}

std::vector<Count> StatSession::rows_of(const Readings& readings, const Span& span) const {
  std::vector<Count> all;
  for (const auto& [scope, places] : scopes_) {
    const std::vector<Tally> tallies = tally(readings, places);
    std::vector<Count> rows = rows_in(plan_, opened_->counters, places, tallies, span, options_.scales);
    if (options_.add_rows) options_.add_rows(rows, tallies, span);
    // Of all the machine's threads, only those that ran are of interest.
    const bool is_one_of_all = options_.target.is_cpu_wide() && options_.target.aggregation == Aggregation::thread;
    std::erase_if(rows, [&](const Count& row) {
      return (row.role.ends_with("_time") && !all.empty()) || (is_one_of_all && !(row.value > 0.0));
    });
    for (Count& row : rows) row.scope = scope.label;
    append(all, std::move(rows));
  }
  return all;
}

void StatSession::judge(std::vector<Count>& rows, double elapsed_s, std::vector<Finding>& findings) const {
  const Platform& platform = sources_.platform();
  const CountFacts facts{elapsed_s, !options_.target.is_cpu_wide(), platform.watchdog, platform.machine.is_guest,
                         options_.scales};
  for (auto first = rows.begin(); first != rows.end();) {
    const auto last = std::find_if(first, rows.end(), [&](const Count& row) { return row.scope != first->scope; });
    for (const Finding& finding : judge_counts({first, last}, facts)) add_finding(findings, finding);
    derive_figures({first, last}, elapsed_s);
    first = last;
  }
}

// How an event was resolved matters only if it was counted, or if that is why it was not.
std::vector<Finding> StatSession::event_notes(const std::vector<Count>& rows) const {
  std::vector<Finding> notes;
  for (const Finding& note : plan_.notes) {
    bool is_open = false;
    for (const StatRow& row : plan_.rows) {
      const auto has_opened = [&](const StatRow::Part& part) {
        return opened_->counters.states()[part.counter].error == 0;
      };
      is_open = is_open || (holds(note.events, row.input) && std::ranges::all_of(row.parts, has_opened));
    }
    // For one that was refused, the refusal says the same. The note on its stand-in does so for the others.
    const bool is_said_elsewhere = note.id == "generic-unmapped" && !contains(note.remedy, "--estimate") &&
                                   !contains(note.what, "cannot be counted") &&
                                   std::ranges::none_of(plan_.rows, [&](const StatRow& row) {
                                     return holds(note.events, row.input) && row.basis == Basis::estimated;
                                   });
    if (!is_said_elsewhere &&
        (is_open || (note.id == "generic-unmapped" && sources_.platform().has_core_pmu() && !is_denied_)))
      add_finding(notes, note);
  }
  if (!plan_.left_out.empty() &&
      std::ranges::any_of(rows, [](const Count& row) { return row.is_hardware && row.value; }))
    notes.push_back({"left-out", "not all stall events fit on the counters", "they would have had to take turns",
                     "-d shows them all", plan_.left_out});
  return notes;
}

StatTable StatSession::table() const {
  StatTable table{means_.rows(), {}};
  for (const Span& span : spans_) {
    table.runs_s.push_back(span.elapsed_s);
    if (span.user_s) table.user_s = table.user_s.value_or(0) + share(*span.user_s, spans_.size());
    if (span.kernel_s) table.kernel_s = table.kernel_s.value_or(0) + share(*span.kernel_s, spans_.size());
  }
  table.findings = findings_for(table.rows);
  judge(table.rows, table.elapsed_s(), table.findings);
  return table;
}

std::vector<Finding> StatSession::findings_for(const std::vector<Count>& rows) const {
  std::vector<Finding> all = event_notes(rows);
  for (Finding finding : findings_) {
    // An event with no code at all is refused for the reason that its note gives.
    const auto is_noted = [&](const std::string& event) {
      return std::ranges::any_of(
          all, [&](const Finding& note) { return note.id == "generic-unmapped" && holds(note.events, event); });
    };
    if (has_word("generic-unmapped not-supported", finding.id) && std::erase_if(finding.events, is_noted) > 0 &&
        finding.events.empty())
      continue;
    add_finding(all, finding);
  }
  return all;
}

}  // namespace whystall
