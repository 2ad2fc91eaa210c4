#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <algorithm>

#include "os/memory.hpp"
#include "os/ptrace.hpp"

namespace whystall::trace {
namespace {

bool is_system_call(pid_t thread, u64 address) {
  constexpr u32 svc_0 = 0xD4000001;
  std::array<u8, 4> word{};
  return resident_memory_of(thread)(address, word) == word.size() && load<u32>(word.data()) == svc_0;
}

}  // namespace

std::optional<StoppedState> read_state(pid_t thread) {
  user_regs_struct raw{};
  iovec filled{&raw, sizeof raw};
  // A 32-bit thread fills less.
  if (::ptrace(PTRACE_GETREGSET, thread, long{NT_PRSTATUS}, &filled) != 0 || filled.iov_len != sizeof raw)
    return std::nullopt;
  StoppedState state{.registers = {.ip = raw.pc, .flags = raw.pstate}, .all_registers = true, .system_call = {}};
  std::ranges::copy(raw.regs, state.registers.general.begin());
  state.registers.general[native_stack_pointer] = raw.sp;
  // The kernel forgets the call before it stops the thread, and rewinds one that it will restart.
  if (is_system_call(thread, raw.pc - 4) || is_system_call(thread, raw.pc))
    state.system_call = static_cast<long>(raw.regs[8]);
  return state;
}

std::optional<FullRegisters> read_full_registers(pid_t /*thread*/) { return std::nullopt; }

// The kernel has overwritten the call's first argument by the time that the thread stops.
void restart_interrupted_wait(pid_t /*thread*/) {}

}  // namespace whystall::trace
