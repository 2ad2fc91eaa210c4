#include "collect/sampling/tracer.hpp"

#include <sched.h>
#include <algorithm>
#include <utility>
#include "base/clock.hpp"
#include "base/strings.hpp"
#include "os/procfs.hpp"

namespace whystall {

std::optional<Problem> refusal_in(Problem problem, ThreadId id) {
  // The kernel also says EPERM of a thread that has just ended.
  const bool has_ended =
      problem.error_number == ESRCH || holds(std::string_view{"?ZX"}, state_of(id.process, id.thread));
  return has_ended ? std::nullopt : std::optional{std::move(problem)};
}

bool Tracer::traces(ThreadId id) const { return std::ranges::count(traced_, id, &Traced::id) > 0; }

bool Tracer::expects_stop() const { return !traced_.empty() && now_s() - traced_.back().since_s < 0.01; }

bool Tracer::interrupt(ThreadId id, Visit visit) {
  if (traces(id)) return false;
  std::vector<pid_t> siblings;
  for (const Traced& other : traced_) {
    if (other.id.process == id.process && other.id.thread != id.process) siblings.push_back(other.id.thread);
  }
  if (std::optional<Problem> problem = trace::seize(id.thread, siblings)) {
    if (std::optional<Problem> refusal = refusal_in(std::move(*problem), id)) refusal_ = std::move(refusal);
    return false;
  }
  trace::interrupt(id.thread);
  ever_seized_ = true;
  traced_.push_back({id, std::move(visit), now_s()});
  return true;
}

void Tracer::serve(double patience_s) {
  for (const double deadline_s = now_s() + patience_s;;) {
    traced_.remove_if([this](Traced& each) { return release_if_stopped(each); });
    if (traced_.empty() || now_s() >= deadline_s) return;
    ::sched_yield();  // the thread may need this CPU to reach its stop
  }
}

void Tracer::finish() {
  for (Traced& each : traced_) each.visit = nullptr;
  // A thread that will not stop is in an uninterruptible sleep; the kernel releases it when we exit.
  serve(0.5);
}

bool Tracer::release_if_stopped(Traced& traced) {
  const pid_t thread = traced.id.thread;
  const trace::Status status = trace::peek(thread);
  if (status.kind == trace::Status::Kind::running) return false;
  if (status.kind == trace::Status::Kind::exited) {
    if (thread != own_child_) trace::reap(thread);
    return true;
  }
  if (status.kind == trace::Status::Kind::not_ours) {
    // A thread that execs takes over its leader's id, and stays traced under it.
    if (thread == traced.id.process || !trace::interrupt(traced.id.process)) return true;
    traced = {{traced.id.process, traced.id.process}, nullptr};
    return false;
  }
  const double start_s = now_s();
  trace::restart_interrupted_wait(thread);
  if (traced.visit) std::exchange(traced.visit, nullptr)();
  // If this fails the thread is dying, and must still be reaped.
  const bool is_released = trace::detach(thread, status.signal) || (thread == own_child_ && !trace::interrupt(thread));
  held_s_ += now_s() - start_s;
  return is_released;
}

}  // namespace whystall
