#pragma once

#include <map>
#include <set>

#include "model/sample.hpp"
#include "os/procfs.hpp"

namespace whystall {

struct Task {
  TaskStatus status;
  ScheduleTimes schedule;
  double first_seen_s = 0;
  double last_ran_s = 0;     // the last scan that saw it run
  double last_kernel_s = 0;  // the last scan that saw its kernel time grow
};

struct CpuTimes {
  double user_s = 0;
  double kernel_s = 0;
};

// Some processes and all their descendants, as /proc shows them at each scan.
class TaskTree {
 public:
  explicit TaskTree(const std::vector<pid_t>& roots) : processes_{roots.begin(), roots.end()} {}

  void scan();
  // For a descendant whose parent had gone before a scan could find it.
  void adopt(pid_t process) { processes_.insert(process); }

  [[nodiscard]] const std::map<ThreadId, Task>& tasks() const { return tasks_; }
  [[nodiscard]] bool is_alive(pid_t process) const;
  // Since each process began, to the kernel's 10 ms.
  [[nodiscard]] CpuTimes cpu() const { return cpu_; }
  // Of the processes that are alive now.
  [[nodiscard]] CpuTimes living_cpu() const { return living_cpu_; }
  [[nodiscard]] double runnable_s() const { return runnable_s_; }

  // How many ended without a parent that waited for them. The kernel then keeps no account of their time.
  [[nodiscard]] u64 unwaited_processes() const { return unwaited_; }

 private:
  void count_unwaited(const std::map<pid_t, TaskStatus>& statuses);
  void account(std::map<pid_t, TaskStatus> statuses);
  // Returns whether the thread has run since the last scan.
  bool scan_thread(ThreadId id, double now, std::map<ThreadId, Task>& into);

  std::set<pid_t> processes_;  // an orphan stays here after its parent has gone
  std::map<pid_t, TaskStatus> statuses_;
  std::map<ThreadId, Task> tasks_;
  CpuTimes unclaimed_;  // of the processes that the last scan found gone
  CpuTimes cpu_;
  CpuTimes living_cpu_;
  double runnable_s_ = 0;
  u64 unwaited_ = 0;
  u64 just_gone_ = 0;  // at the last scan, and not yet seen to be reaped
};

}  // namespace whystall
