#include <sched.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "collect/sampling/bursts.hpp"
#include "os/procfs.hpp"
#include "os/ptrace.hpp"

namespace whystall {
namespace {

using Kind = trace::Status::Kind;

// An armed thread must never be left running, so past the deadline it is interrupted and waited for.
trace::Status next_stop(pid_t thread, double deadline_s) {
  for (bool interrupted = false;;) {
    const trace::Status status = trace::peek(thread);
    if (status.kind != Kind::running) return status;
    if (interrupted) {
      std::this_thread::sleep_for(std::chrono::microseconds{50});
      // A leader that exits is not reported while its other threads live.
      if (parse_stat(read_or_empty(process_file(thread, "stat"))).value_or(TaskStatus{}).state == 'Z')
        return {Kind::exited};
    } else if (now_s() > deadline_s) {
      trace::interrupt(thread);
      interrupted = true;
    }
    ::sched_yield();
  }
}

bool is_hit(pid_t thread, const trace::Status& status) {
  return status.kind == Kind::signal && status.signal == SIGTRAP && trace::stopped_by_debug_trap(thread);
}

// Leaves the thread unarmed, with no trap of ours on its way, and at or heading for a stop that the tracer can release.
void disarm(pid_t thread, trace::Status status) {
  trace::set_breakpoints(thread, {});
  while (status.kind == Kind::interrupted && trace::debug_trap_pending(thread)) {
    trace::resume(thread);
    status = next_stop(thread, now_s() + 1);
  }
  if (status.kind == Kind::system_call) {
    // A traced exec would cost a setuid program its rights.
    const long call = trace::read_state(thread).value_or(trace::StoppedState{}).system_call.value_or(0);
    if (call == SYS_execve || call == SYS_execveat) return;
  } else if (!is_hit(thread, status)) {
    return;
  }
  trace::interrupt(thread);
  trace::resume(thread);
}

}  // namespace

Expected<Burst> ptrace_burst(const BurstRequest& request) {
  const pid_t thread = request.id.thread;
  Burst burst{request.id, {}};
  trace::Status status = trace::peek(thread);
  const std::optional<trace::StoppedState> start = trace::read_state(thread);
  if (status.kind != Kind::interrupted || !start || start->system_call) return burst;
  if (blocks_or_ignores(read_or_empty(thread_file(request.id.process, thread, "status")), SIGTRAP)) {
    return Problem{"cannot set breakpoints", "the program blocks or ignores SIGTRAP"};
  }
  if (trace::set_breakpoints(thread, request.addresses) < request.addresses.size()) {
    trace::set_breakpoints(thread, {});
    return Problem{"cannot set breakpoints", "this machine offers too few hardware breakpoints"};
  }
  // Stopping at system calls means that the thread cannot change its signal mask, fork or block while armed.
  const double deadline_s = now_s() + request.budget_s;
  while (burst.hits.size() < request.hits && now_s() < deadline_s && trace::resume_to_system_call(thread)) {
    status = next_stop(thread, deadline_s);
    const std::optional<trace::StoppedState> state = is_hit(thread, status) ? trace::read_state(thread) : std::nullopt;
    if (!state) break;
    burst.hits.push_back(state->registers);
    if constexpr (trace::must_step_over_breakpoints) {
      trace::set_breakpoints(thread, {});
      trace::single_step(thread);
      status = next_stop(thread, deadline_s);
      if (!is_hit(thread, status)) break;
      trace::set_breakpoints(thread, request.addresses);
    }
  }
  disarm(thread, status);
  return burst;
}

}  // namespace whystall
