// Counts as `perf stat` does, over one run or several.
#pragma once

#include <functional>

#include "counting/stat_rows.hpp"
#include "measure/observer.hpp"
#include "os/control.hpp"
#include "result/stat_table.hpp"

namespace whystall {

struct StatOptions {
  TargetChoice target;
  double delay_s = 0;  // below zero: until a command on `control` enables them
  double interval_s = 0;
  int most_intervals = 0;
  double timeout_s = 0;
  bool scales = true;
  bool keeps_intervals = false;
  std::function<void(const StatTable&)> on_interval;
  std::function<void(std::string_view)> on_message;
  // May add to the rows of one scope, such as the values of metrics.
  std::function<void(std::vector<Count>&, const std::vector<Tally>&, const Span&)> add_rows;
};

class StatSession final : public Observer {
 public:
  StatSession(Sources& sources, const StatPlan& plan, StatOptions options, Control* control)
      : sources_{sources}, plan_{plan}, options_{std::move(options)}, control_{control} {}

  std::optional<Failure> begin(std::optional<pid_t> child) override;
  [[nodiscard]] double due_s() const override;
  [[nodiscard]] std::vector<int> descriptors() const override;
  bool tick() override;
  void end(const Ending& ending) override;

  // The mean of the runs so far, with every finding.
  [[nodiscard]] StatTable table() const;
  [[nodiscard]] const std::vector<Count>& intervals() const { return intervals_; }
  [[nodiscard]] bool was_cut_short() const { return was_cut_short_; }
  // Whether nothing could be counted for want of rights.
  [[nodiscard]] bool is_denied() const { return is_denied_; }

 private:
  void set_enabled(bool enabled);
  bool obey(const std::string& command);
  Readings take();
  void report_interval();
  [[nodiscard]] std::vector<Count> rows_of(const Readings& readings, const Span& span) const;
  void judge(std::vector<Count>& rows, double elapsed_s, std::vector<Finding>& findings) const;
  [[nodiscard]] std::vector<Finding> findings_for(const std::vector<Count>& rows) const;
  [[nodiscard]] std::vector<Finding> event_notes(const std::vector<Count>& rows) const;

  Sources& sources_;
  const StatPlan& plan_;
  StatOptions options_;
  Control* control_;

  std::optional<OpenedTarget> opened_;
  ScopeMap scopes_;
  Readings total_;
  bool has_command_ = false;
  bool is_waiting_ = false;  // for the delay
  double started_s_ = 0;
  double last_interval_s_ = 0;
  double check_due_s_ = 0;
  double interval_due_s_ = 0;
  int intervals_shown_ = 0;

  RowMeans means_;
  std::vector<Span> spans_;
  std::vector<Count> intervals_;
  std::vector<Finding> findings_;
  bool was_cut_short_ = false;
  bool is_denied_ = false;
};

}  // namespace whystall
