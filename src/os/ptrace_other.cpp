// Architectures without a decoder: /proc gives the instruction pointer of a stopped thread on all of them.
// Its system call number is stale on some, so every stop counts as user mode.
#include "base/files.hpp"
#include "os/procfs.hpp"
#include "os/ptrace.hpp"

namespace whystall::trace {

std::optional<StoppedState> read_state(pid_t thread) {
  const std::optional<BlockedCall> call = parse_syscall(read_or_empty(process_file(thread, "syscall")));
  if (!call) return std::nullopt;
  return StoppedState{.registers = {.ip = call->ip}, .all_registers = false, .system_call = {}};
}

std::optional<FullRegisters> read_full_registers(pid_t /*thread*/) { return std::nullopt; }

void restart_interrupted_wait(pid_t /*thread*/) {}

}  // namespace whystall::trace
