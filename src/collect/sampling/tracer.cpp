#include "collect/sampling/tracer.hpp"

#include <sched.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "os/procfs.hpp"
#include "os/ptrace.hpp"

namespace whystall {

using Kind = trace::Status::Kind;

Tracer::~Tracer() { finish(); }

bool Tracer::holds(ThreadId id) const {
  return std::ranges::any_of(holds_, [&](const Hold& hold) { return hold.id == id; });
}

bool Tracer::interrupt(ThreadId id, Visit visit) {
  if (holds(id) || !may_trace_(id.process)) return false;
  std::vector<pid_t> siblings;
  for (const Hold& hold : holds_) {
    if (hold.id.process == id.process && hold.id.thread != id.process) siblings.push_back(hold.id.thread);
  }
  if (std::optional<Problem> problem = trace::seize(id.thread, siblings)) {
    // The kernel also says EPERM of a thread that has just ended.
    const std::optional<TaskStatus> status = parse_stat(read_or_empty(thread_file(id.process, id.thread, "stat")));
    if (problem->error_number != ESRCH && status && status->state != 'Z' && status->state != 'X')
      refusal_ = std::move(problem);
    return false;
  }
  trace::interrupt(id.thread);
  ever_seized_ = true;
  holds_.push_back({id, std::move(visit)});
  return true;
}

void Tracer::serve(double patience_s) {
  const double deadline_s = now_s() + patience_s;
  for (;;) {
    holds_.remove_if([this](Hold& hold) { return advance(hold); });
    // A remainder may block for as long as it likes.
    if (std::ranges::all_of(holds_, &Hold::in_call) || now_s() >= deadline_s) return;
    ::sched_yield();  // the thread may need this CPU to reach its stop
  }
}

void Tracer::finish() {
  for (Hold& hold : holds_) {
    hold.visit = nullptr;
    trace::interrupt(hold.id.thread);
  }
  // A thread that will not stop is in an uninterruptible sleep; the kernel releases it when we exit.
  const double deadline_s = now_s() + 0.5;
  while (!holds_.empty() && now_s() < deadline_s) {
    serve(0);
    ::sched_yield();
  }
}

bool Tracer::advance(Hold& hold) {
  const pid_t thread = hold.id.thread;
  const trace::Status status = trace::peek(thread);
  if (status.kind == Kind::running) return false;
  if (status.kind == Kind::exited) {
    if (thread != own_child_) trace::reap(thread);
    return true;
  }
  if (status.kind == Kind::not_ours) {
    // A thread that execs takes over its leader's id, and stays traced under it.
    if (thread == hold.id.process || !trace::interrupt(hold.id.process)) return true;
    hold = {{hold.id.process, hold.id.process}, nullptr};
    return false;
  }
  if (hold.visit) {
    const double start_s = now_s();
    std::exchange(hold.visit, nullptr)();
    held_s_ += now_s() - start_s;
    return advance(hold);  // a visit may have moved the thread to another stop
  }
  if (hold.remainder) return advance_remainder(hold, *hold.remainder, status.kind == Kind::system_call, status.signal);
  if (status.kind == Kind::interrupted) {
    trace::restart_interrupted_call(thread);
    hold.remainder = trace::begin_remainder(thread);
    if (hold.remainder) {
      trace::resume_to_system_call(thread);
      return false;
    }
  }
  // If this fails the thread is dying, and must still be reaped.
  return trace::detach(thread, status.signal) || (thread == own_child_ && !trace::interrupt(thread));
}

bool Tracer::advance_remainder(Hold& hold, trace::Remainder& remainder, bool at_call, int signal) {
  const pid_t thread = hold.id.thread;
  if (at_call && (!hold.in_call || trace::continue_remainder(thread, remainder))) {
    hold.in_call = !hold.in_call;
    trace::resume_to_system_call(thread);
    return false;
  }
  trace::end_remainder(thread, remainder);
  return trace::detach(thread, signal);
}

}  // namespace whystall
