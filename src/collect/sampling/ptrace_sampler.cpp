#include "collect/sampling/ptrace_sampler.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "collect/sampling/waiting.hpp"
#include "os/ptrace.hpp"

namespace whystall {
namespace {

// A thread that has just come from a page fault stops at the faulting instruction, which x86 marks to be resumed.
bool looks_like_page_fault([[maybe_unused]] const Registers& registers, u64 new_faults,
                           [[maybe_unused]] double seconds) {
#if defined(__x86_64__)
  return new_faults > 0 && (registers.flags & resume_flag) != 0;
#else
  constexpr double seconds_per_fault = 2e-6;
  return static_cast<double>(new_faults) * seconds_per_fault > seconds / 2;
#endif
}

double slowing_after(u64 samples) {
  if (samples >= plenty_of_samples) return 4;
  return samples > 3 * fewest_samples ? 2 : 1;
}

}  // namespace

std::vector<ThreadId> PtraceSampler::candidates(const TaskTree& tree, double now) const {
  std::vector<ThreadId> found;
  double last_scan_s = 0;
  for (const auto& [id, task] : tree.tasks()) last_scan_s = std::max(last_scan_s, task.last_ran_s);
  for (const auto& [id, task] : tree.tasks()) {
    if (last_scan_s - task.last_ran_s > 0.1) continue;
    // A fresh child is about to exec, perhaps a setuid program, or to ask its own parent to trace it.
    if (id.thread == id.process && task.status.forked_without_exec && now - task.first_seen_s < 0.02) continue;
    found.push_back(id);
  }
  std::rotate(found.begin(), std::ranges::upper_bound(found, last_), found.end());
  // Among many idle threads, the few busy ones must not have to wait their turn.
  std::stable_partition(found.begin(), found.end(),
                        [&](ThreadId id) { return tree.tasks().at(id).status.state == 'R'; });
  return found;
}

bool PtraceSampler::tick(const TaskTree& tree, Tracer& tracer, TracingPolicy& policy) {
  const double now = now_s();
  if (now < due_s_) return false;
  const double period_s = (settings_.slows_down ? slowing_after(taken_) : 1) / settings_.rate_hz;
  due_s_ = now + period_s * (0.5 + dice_.fraction());  // uneven, so as not to fall into step with the program
  std::size_t wanted = settings_.cpu_count;
  std::size_t looks = 4 * wanted + 8;
  for (const ThreadId id : candidates(tree, now)) {
    if (wanted == 0 || looks-- == 0) break;

    const std::optional<TaskStatus> status = parse_stat(read_or_empty(thread_file(id.process, id.thread, "stat")));
    if (status && status->state == 'S') policy.note_asleep(id);
    if (!status || status->state != 'R' || tracer.traces(id)) continue;
    last_ = id;
    if (!policy.may_interrupt(id)) continue;
    if (tracer.interrupt(
            id, [this, id, faults = status->faults, period_s, &policy] { take_sample(id, faults, period_s, policy); }))
      --wanted;
  }
  if (threads_.size() > 2 * tree.tasks().size() + 64) {
    std::erase_if(threads_, [&](const auto& entry) { return !tree.tasks().contains(entry.first); });
  }
  return wanted < settings_.cpu_count;
}

void PtraceSampler::take_sample(ThreadId id, u64 faults, double period_s, TracingPolicy& policy) {
  const std::optional<trace::StoppedState> state = trace::read_state(id.thread);
  if (!state) return;
  policy.note_stop(id, state->system_call);
  ++taken_;
  // A sample stands for the CPU time since the last one, which the stop has just brought up to date.
  const double running_s = parse_schedstat(read_or_empty(thread_file(id.process, id.thread, "schedstat")))
                               .value_or(ScheduleTimes{})
                               .running_s;
  const auto [seen, is_first] = threads_.try_emplace(id, Seen{running_s, faults});
  const Seen before = std::exchange(seen->second, {running_s, faults});
  const double seconds =
      is_first || running_s == 0 ? period_s : std::clamp(running_s - before.running_s, 0.0, 20 * period_s);

  Activity activity = Activity::user;
  if (state->system_call) {
    activity = Activity::system_call;
  } else if (looks_like_page_fault(state->registers, is_first ? faults : faults - before.faults, seconds)) {
    activity = Activity::page_fault;
  }

  samples_.push_back({id,
                      activity,
                      seconds,
                      state->registers,
                      state->all_registers,
                      state->system_call,
                      read_stack(id.thread, state->registers.general[native_stack_pointer]),
                      {},
                      now_ns()});
}

void PtraceSampler::collect(std::vector<Event>& events) {
  for (Sample& sample : samples_) events.emplace_back(std::move(sample));
  samples_.clear();
}

}  // namespace whystall
