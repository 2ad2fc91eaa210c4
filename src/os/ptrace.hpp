// ptrace(2), one request to a function. Those that return bool fail when the thread has died.
#pragma once

#include <sys/types.h>

#include <optional>

#include "base/problem.hpp"
#include "base/registers.hpp"

namespace whystall::trace {

struct Status {
  enum class Kind : u8 { running, interrupted, signal, system_call, exited, not_ours };

  Kind kind = Kind::running;
  int signal = 0;  // the one that it was about to receive
};

// `held_siblings` are the other threads of its process that we trace, bar the leader.
[[nodiscard]] std::optional<Problem> seize(pid_t thread, std::span<const pid_t> held_siblings);
bool interrupt(pid_t thread);
// Neither blocks nor consumes anything.
Status peek(pid_t thread);
// Lets the real parent of a dead thread learn of it.
void reap(pid_t thread);
bool resume(pid_t thread);
bool resume_to_system_call(pid_t thread);
bool single_step(pid_t thread);
bool detach(pid_t thread, int signal);

// Whether the signal of the present stop comes from a hardware breakpoint or a single step.
bool stopped_by_debug_trap(pid_t thread);
// Whether such a signal is queued. It would kill the thread after a detach.
bool debug_trap_pending(pid_t thread);

// The rest differs by architecture.

struct StoppedState {
  Registers registers;
  bool all_registers = false;
  std::optional<long> system_call;  // the one that it is in or has just left
};

std::optional<StoppedState> read_state(pid_t thread);
std::optional<FullRegisters> read_full_registers(pid_t thread);
// Replaces all execute breakpoints. Returns how many of them the CPU took.
std::size_t set_breakpoints(pid_t thread, std::span<const u64> addresses);

// Whether a thread resumed at a breakpoint hits it again, unless it is stepped past first.
#if defined(__x86_64__)
constexpr bool must_step_over_breakpoints = false;
#else
constexpr bool must_step_over_breakpoints = true;
#endif

}  // namespace whystall::trace
