#include "collect/sampling/task_tree.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace whystall {

void TaskTree::scan() {
  const double now = now_s();
  std::map<ThreadId, Task> found;
  std::map<pid_t, TaskStatus> living;
  // Parents are read before their children, so a child that is reaped meanwhile is missed, never counted twice.
  std::vector<pid_t> queue{processes_.begin(), processes_.end()};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const pid_t process = queue[next];
    if (living.contains(process)) continue;
    const std::optional<TaskStatus> status = parse_stat(read_or_empty(process_file(process, "stat")));
    if (!status) continue;
    living.emplace(process, *status);
    // Only a thread that has run can have a new child.
    std::vector<pid_t> active = threads_of(process);
    std::erase_if(active, [&](pid_t thread) { return !scan_thread({process, thread}, now, found); });
    for (const pid_t child : children_of(process, active)) queue.push_back(child);
  }
  tasks_ = std::move(found);
  processes_.clear();
  for (const auto& [process, status] : living) processes_.insert(process);
  count_unwaited(living);
  account(std::move(living));
}

// Every process has page faults, and a parent's count of them grows when it reaps one. That shows by the next scan.
void TaskTree::count_unwaited(const std::map<pid_t, TaskStatus>& statuses) {
  bool has_reaped = false;
  u64 gone = 0;
  for (const auto& [process, old] : statuses_) {
    const auto now = statuses.find(process);
    gone += now == statuses.end() ? 1U : 0U;
    has_reaped = has_reaped || (now != statuses.end() && now->second.reaped_faults > old.reaped_faults);
  }
  unwaited_ += has_reaped ? 0 : just_gone_;
  just_gone_ = has_reaped ? 0 : gone;
}

// A reaped child's time shows up again in its parent, at this scan or the next. One that nobody waits for keeps it.
void TaskTree::account(std::map<pid_t, TaskStatus> statuses) {
  const auto update = [&](double CpuTimes::*sum, double TaskStatus::*own, double TaskStatus::*reaped) {
    double gone_s = 0;
    double newly_reaped_s = 0;
    living_cpu_.*sum = 0;
    for (const auto& [process, old] : statuses_) gone_s += statuses.contains(process) ? 0 : old.*own + old.*reaped;
    for (const auto& [process, status] : statuses) {
      const auto old = statuses_.find(process);
      cpu_.*sum += std::max(status.*own - (old == statuses_.end() ? 0 : old->second.*own), 0.0);
      newly_reaped_s += status.*reaped - (old == statuses_.end() ? 0 : old->second.*reaped);
      living_cpu_.*sum += status.*own + status.*reaped;
    }
    const double beyond_earlier_s = std::max(newly_reaped_s - unclaimed_.*sum, 0.0);
    cpu_.*sum += std::max(beyond_earlier_s - gone_s, 0.0);
    unclaimed_.*sum = std::max(gone_s - beyond_earlier_s, 0.0);
  };
  update(&CpuTimes::user_s, &TaskStatus::user_s, &TaskStatus::reaped_user_s);
  update(&CpuTimes::kernel_s, &TaskStatus::kernel_s, &TaskStatus::reaped_kernel_s);
  statuses_ = std::move(statuses);
}

bool TaskTree::scan_thread(ThreadId id, double now, std::map<ThreadId, Task>& into) {
  const auto known = tasks_.find(id);
  const bool is_new = known == tasks_.end();
  Task task = is_new ? Task{{}, {}, now} : known->second;
  const std::optional<TaskStatus> status = parse_stat(read_or_empty(thread_file(id.process, id.thread, "stat")));
  if (!status || status->state == 'Z' || status->state == 'X') return false;
  // A thread that has long been idle is spared the second file, as long as its first does not change.
  // A shell starts a child without a fault or a tick, so a first thread never is.
  const bool idle = !is_new && id.thread != id.process && now - task.last_ran_s > 0.5 && status->state != 'R' &&
                    status->faults == task.status.faults &&
                    status->user_s + status->kernel_s == task.status.user_s + task.status.kernel_s;
  const ScheduleTimes schedule =
      idle ? task.schedule
           : parse_schedstat(read_or_empty(thread_file(id.process, id.thread, "schedstat"))).value_or(task.schedule);
  const bool ran =
      status->state == 'R' || status->faults != task.status.faults || schedule.running_s > task.schedule.running_s;
  if (ran) task.last_ran_s = now;
  if (!is_new && status->kernel_s > task.status.kernel_s) task.last_kernel_s = now;
  runnable_s_ += std::max(schedule.runnable_s - task.schedule.runnable_s, 0.0);
  task.status = *status;
  task.schedule = schedule;
  into.emplace(id, std::move(task));
  return ran || is_new;
}

bool TaskTree::is_alive(pid_t process) const {
  const auto first = tasks_.lower_bound({process, 0});
  return first != tasks_.end() && first->first.process == process;
}

}  // namespace whystall
