#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <algorithm>

#include "os/procfs.hpp"
#include "os/ptrace.hpp"

namespace whystall::trace {
namespace {

// The kernel's user_hwdebug_state, as far as we use it.
struct DebugState {
  struct Slot {
    u64 address = 0;
    u32 control = 0;
    u32 padding = 0;
  };

  u32 info = 0;
  u32 padding = 0;
  std::array<Slot, 4> slots{};
};

bool is_system_call(pid_t thread, u64 address) {
  constexpr u32 svc_0 = 0xD4000001;
  std::array<u8, 4> word{};
  return memory_of(thread)(address, word) == word.size() && load<u32>(word.data()) == svc_0;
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

std::size_t set_breakpoints(pid_t thread, std::span<const u64> addresses) {
  DebugState state;
  iovec filled{&state, sizeof state};
  if (::ptrace(PTRACE_GETREGSET, thread, long{NT_ARM_HW_BREAK}, &filled) != 0) return 0;
  const std::size_t slots = std::min<std::size_t>(state.info & 0xFF, state.slots.size());
  constexpr u32 four_bytes_in_user_mode = 0xF << 5 | 2 << 1;
  for (std::size_t i = 0; i < slots; ++i) {
    state.slots[i] = i < addresses.size() ? DebugState::Slot{addresses[i], four_bytes_in_user_mode | 1}
                                          : DebugState::Slot{0, four_bytes_in_user_mode};
  }
  filled.iov_len = offsetof(DebugState, slots) + slots * sizeof(DebugState::Slot);
  return ::ptrace(PTRACE_SETREGSET, thread, long{NT_ARM_HW_BREAK}, &filled) == 0 ? std::min(slots, addresses.size())
                                                                                 : 0;
}

}  // namespace whystall::trace
