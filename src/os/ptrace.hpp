// ptrace(2), one request to a function. Those that return bool fail when the thread has died.
#pragma once

#include <sys/types.h>
#include <optional>
#include <span>
#include "base/problem.hpp"
#include "base/registers.hpp"

namespace whystall::trace {

struct Status {
  enum class Kind : u8 { running, interrupted, signal, exited, not_ours };

  Kind kind = Kind::running;
  int signal = 0;  // the one that it was about to receive
};

// `held_siblings` are the other threads of its process that we trace, except the leader.
[[nodiscard]] std::optional<Problem> seize(pid_t thread, std::span<const pid_t> held_siblings = {});
// Stops a thread wherever it is, and so can cut a system call short.
bool interrupt(pid_t thread);
// Neither blocks nor consumes anything.
Status peek(pid_t thread);
// Lets the real parent of a dead thread learn of it.
void reap(pid_t thread);
// If the signal of the present stop was sent by that descriptor of ours, the thread will never get it.
bool discard_signal_from(pid_t thread, int descriptor);
// Both pass the signal on, unless it is 0.
bool resume(pid_t thread, int signal);
bool detach(pid_t thread, int signal);

// The rest differs by architecture.

struct StoppedState {
  Registers registers;
  bool all_registers = false;
  std::optional<long> system_call;  // the one that it is in or has just left
};

std::optional<StoppedState> read_state(pid_t thread);
std::optional<FullRegisters> read_full_registers(pid_t thread);

// Some waits fail with EINTR when their thread is stopped. On x86-64 this has the kernel make the same call again, as
// it does by itself for most others. It is one change to one register, so nothing is left half done if we are killed.
void restart_interrupted_wait(pid_t thread);

}  // namespace whystall::trace
