#pragma once

#include "collect/group_schedule.hpp"
#include "collect/locator.hpp"
#include "os/control.hpp"
#include "os/supervisor.hpp"
#include "pmu/counting/method.hpp"
#include "pmu/metrics/batches.hpp"

namespace whystall {

// Counts a plan's events over one run or several, for `stat` and for a top-down tree alike.
class CountingSession final : public Observer {
 public:
  // All of these are optional.
  struct Hooks {
    Control* control = nullptr;
    std::function<void(const Counts&, const Period&)> on_interval{};
    std::function<void(std::string_view)> on_message{};
  };

  CountingSession(Sources& sources, CountingPlan& plan, CountingOptions options, Hooks hooks);

  // For a program that is sampled too. The bottleneck's event is then sampled to find its source lines, and counters
  // that fail no longer end the run.
  void work_beside(const ProgramCode& code) { locator_.emplace(sources_, code); }
  // Counters cannot be read at each border of a marked region, so samples say which region a reading belongs to.
  void note_sample(const std::vector<std::string>& regions, double seconds);

  std::optional<Failure> open(std::optional<pid_t> child) override;
  void start() override;
  [[nodiscard]] double due_s() const override;
  [[nodiscard]] std::vector<int> descriptors() const override;
  bool tick() override;
  void end(const Ending& ending) override;

  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] std::vector<EventSamples> event_samples() const {
    return locator_ ? locator_->samples() : std::vector<EventSamples>{};
  }

 private:
  // A top-down run is read all the time, for its margins and to drill down. `stat` is read only when it prints.
  [[nodiscard]] bool is_topdown() const { return counts_.is_topdown(); }
  void say(std::string_view text) const;
  void restart_clock();
  void set_enabled(bool enabled);
  // Returns whether counting goes on.
  bool obey(const std::string& command);
  void read_counters();
  void credit_regions(const Readings& gained, double length_s);
  void close_interval();
  void drill();
  [[nodiscard]] Period period_of(const Readings& readings, double elapsed_s) const;

  Sources& sources_;
  CountingPlan& plan_;
  CountingOptions options_;
  Hooks hooks_;
  Counts counts_;
  GroupSchedule schedule_;
  Batches batches_;
  std::optional<Locator> locator_;
  std::map<std::string, double> region_samples_s_;  // since the last reading
  double all_samples_s_ = 0;
  std::size_t interval_tallies_ = 0;

  // These are of the current run.
  std::optional<OpenedTarget> opened_;
  ScopeMap scopes_;
  std::optional<pid_t> child_;
  Readings run_;
  Readings interval_;
  bool is_delayed_ = false;
  bool has_all_intervals_ = false;
  int intervals_ = 0;
  double busy_before_s_ = 0;
  double started_s_ = 0;
  double read_at_s_ = 0;
  double interval_start_s_ = 0;
  double interval_due_s_ = 0;
  double check_due_s_ = 0;
};

}  // namespace whystall
