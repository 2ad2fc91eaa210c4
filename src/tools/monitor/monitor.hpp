// Keeps running totals of CPU time by cause. The kernel says how much time there was; short measurements, as many as
// a budget allows, say how to divide it.
#pragma once

#include <utility>

#include "model/monitor.hpp"
#include "tools/monitor/targets.hpp"

namespace whystall {

struct MonitorOptions {
  WatchList list;
  std::size_t most_targets = 100;
  double budget = 0.006;  // our own CPU time, for each second of a target's
  std::string method;     // that is expected
  // Measures those processes for so long.
  std::function<Expected<Result>(const std::vector<pid_t>&, double seconds)> measure;
};

class Monitor {
 public:
  explicit Monitor(MonitorOptions options);

  // Accounts for the time since the last call, and measures until about `deadline_s`. False if it was asked to end.
  bool update(double deadline_s);
  // To be called a few times a second between updates.
  void glance();
  [[nodiscard]] MonitorSnapshot snapshot() const;
  // Whether all that could ever be watched has ended.
  [[nodiscard]] bool is_done() const;
  // Each kind once.
  std::vector<Finding> take_news() { return std::exchange(news_, {}); }

 private:
  struct Entry {
    Subject watched;
    TargetTotals totals;
    std::string method;
    std::optional<PerCause> shares{};  // of its user time
    double measured_s = 0;
    double seen_s = 0;
    double busy = 0;  // CPUs in user mode, in the last period
    double credit_s = 0;
    double undivided_s = 0;
    int tries = 0;
    bool is_gone = false;
    bool is_past_limit = false;
  };

  void discover(bool with_processes);
  void account(Entry& entry, double period_s);
  bool measure(Entry& entry, double most_s);
  void settle(Entry& entry);
  void tell(const Finding& finding);
  PerCause& seconds_of(Entry& entry);

  MonitorOptions options_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
  TargetTotals others_{"other", "other"};
  std::vector<std::string> told_;
  std::vector<Finding> news_;
  double updated_s_;
  double paused_s_ = 0;
  Dice dice_;
};

}  // namespace whystall
