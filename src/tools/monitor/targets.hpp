// The things that `monitor` watches, and their CPU time as the kernel accounts for it.
#pragma once

#include "collect/sampling/task_tree.hpp"

namespace whystall {

struct WatchList {
  std::vector<pid_t> processes;
  std::vector<std::string> cgroups;  // patterns
  bool machine = false;
};

class Subject {
 public:
  // Everything on the list that is there now. Processes are found only if `with_processes`.
  static std::vector<Subject> find(const WatchList& list, bool with_processes);

  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // What it has used since the last call; nothing if it has gone. The first call gives zero.
  std::optional<CpuTimes> advance();

  struct Candidates {
    std::vector<pid_t> processes;
    double coverage = 1;  // the share of the user time that they stand for
  };
  // A few of its processes, drawn from those that were busy between the last two calls of `advance`.
  [[nodiscard]] Candidates candidates(Dice& dice) const;
  // Cheap. Between two advances, it keeps a process's last seconds from being lost.
  void glance();
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  Subject(std::string kind, std::string name, std::string folder)
      : kind_{std::move(kind)}, name_{std::move(name)}, folder_{std::move(folder)} {}
  std::optional<CpuTimes> total();
  void note_members();
  [[nodiscard]] bool has_children_elsewhere(pid_t process) const;

  std::string kind_;
  std::string name_;
  std::string folder_;
  pid_t process_ = 0;
  std::optional<TaskTree> tree_;
  std::optional<CpuTimes> last_;
  CpuTimes scanned_, glanced_;  // of the process alone
  bool has_ended_ = false;
  double gained_user_s_ = 0;
  std::map<pid_t, double> members_s_;  // their user time so far
  std::vector<std::pair<pid_t, double>> busy_;
};

}  // namespace whystall
