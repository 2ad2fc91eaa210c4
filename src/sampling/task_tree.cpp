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
    const std::vector<pid_t> threads = threads_of(process);
    for (const pid_t thread : threads) scan_thread({process, thread}, now, found);
    for (const pid_t child : children_of(process, threads)) queue.push_back(child);
  }
  tasks_ = std::move(found);
  processes_ = std::move(living);
  living_cpu_ = sum;
  cpu_ = {std::max(cpu_.user_s, sum.user_s), std::max(cpu_.kernel_s, sum.kernel_s)};
}

void TaskTree::scan_thread(ThreadId id, double now, std::map<ThreadId, Task>& into) {
  const auto known = tasks_.find(id);
  const bool is_new = known == tasks_.end();
  Task task = is_new ? Task{{}, {}, now} : known->second;
  const ScheduleTimes schedule =
      parse_schedstat(read_or_empty(thread_file(id.process, id.thread, "schedstat"))).value_or(task.schedule);
  const std::optional<TaskStatus> status = parse_stat(read_or_empty(thread_file(id.process, id.thread, "stat")));
  if (!status || status->state == 'Z' || status->state == 'X') return;
  if (status->state == 'R' || schedule.running_s > task.schedule.running_s) task.last_ran_s = now;
  if (!is_new && status->kernel_s > task.status.kernel_s) task.last_kernel_s = now;
  runnable_s_ += std::max(schedule.runnable_s - task.schedule.runnable_s, 0.0);
  task.status = *status;
  task.schedule = schedule;
  into.emplace(id, std::move(task));
}

bool TaskTree::is_alive(pid_t process) const {
  const auto first = tasks_.lower_bound({process, 0});
  return first != tasks_.end() && first->first.process == process;
}

}  // namespace whystall
