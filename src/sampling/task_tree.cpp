#include "sampling/task_tree.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace whystall {

void TaskTree::scan() {
  const double now = now_s();
  std::map<ThreadId, Task> found;
  std::set<pid_t> living;
  CpuTimes sum;
  // Parents are read before their children, so a child that is reaped meanwhile is missed, never counted twice.
  std::vector<pid_t> queue{processes_.begin(), processes_.end()};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const pid_t process = queue[next];
    if (living.contains(process)) continue;
    const std::optional<TaskStatus> status = parse_stat(read_or_empty(process_file(process, "stat")));
    if (!status) continue;
    living.insert(process);
    sum.user_s += status->user_s + status->reaped_user_s;
    sum.kernel_s += status->kernel_s + status->reaped_kernel_s;
    // Only a thread that has run can have a new child.
    std::vector<pid_t> active = threads_of(process);
    std::erase_if(active, [&](pid_t thread) { return !scan_thread({process, thread}, now, found); });
    for (const pid_t child : children_of(process, active)) queue.push_back(child);
  }
  tasks_ = std::move(found);
  processes_ = std::move(living);
  living_cpu_ = sum;
  cpu_ = {std::max(cpu_.user_s, sum.user_s), std::max(cpu_.kernel_s, sum.kernel_s)};
}

bool TaskTree::scan_thread(ThreadId id, double now, std::map<ThreadId, Task>& into) {
  const auto known = tasks_.find(id);
  const bool is_new = known == tasks_.end();
  Task task = is_new ? Task{{}, {}, now} : known->second;
  const std::optional<TaskStatus> status = parse_stat(read_or_empty(thread_file(id.process, id.thread, "stat")));
  if (!status || status->state == 'Z' || status->state == 'X') return false;
  // A thread that has long been idle is spared the second file, as long as its first does not change.
  const bool idle = !is_new && now - task.last_ran_s > 0.5 && status->state != 'R' &&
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
