#include "os/call_repair.hpp"

#if defined(__x86_64__)

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/user.h>

#include <cerrno>

namespace whystall::trace {
namespace {

constexpr u64 call_length = 2;
constexpr u64 no_call = ~u64{0};

std::optional<user_regs_struct> registers_of(pid_t thread) {
  constexpr u64 long_mode_code_segment = 0x33;
  user_regs_struct registers{};
  if (::ptrace(PTRACE_GETREGS, thread, nullptr, &registers) != 0 || registers.cs != long_mode_code_segment)
    return std::nullopt;
  return registers;
}

// Whether the call, left alone, transfers all that was asked for. A read from a pipe, say, does not.
bool transfers_everything(pid_t thread, const user_regs_struct& registers) {
  if (registers.orig_rax == SYS_getrandom || registers.orig_rax == SYS_sendto) return true;
  if (registers.orig_rax == SYS_recvfrom) return registers.r10 == MSG_WAITALL;
  if (registers.orig_rax != SYS_read && registers.orig_rax != SYS_write) return false;
  struct stat file {};
  if (::stat(fmt::format("/proc/{}/fd/{}", thread, static_cast<int>(registers.rdi)).c_str(), &file) != 0) return false;
  constexpr unsigned memory_devices = 1;  // /dev/zero, /dev/urandom
  if (registers.orig_rax == SYS_read) return S_ISCHR(file.st_mode) && major(file.st_rdev) == memory_devices;
  return !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode);
}

void advance_buffer(user_regs_struct& registers, long call, u64 by) {
  (call == SYS_getrandom ? registers.rdi : registers.rsi) += by;
  (call == SYS_getrandom ? registers.rsi : registers.rdx) -= by;
}

}  // namespace

void restart_interrupted_call(pid_t thread) {
  constexpr long restart_unless_handled = -514;  // ERESTARTNOHAND
  std::optional<user_regs_struct> registers = registers_of(thread);
  if (!registers || static_cast<long>(registers->orig_rax) < 0 || static_cast<long>(registers->rax) != -EINTR) return;
  if (registers->orig_rax == SYS_close) return;  // the descriptor is gone all the same
  registers->rax = static_cast<u64>(restart_unless_handled);
  ::ptrace(PTRACE_SETREGS, thread, nullptr, &*registers);
}

std::optional<ShortTransfer> begin_remainder(pid_t thread) {
  constexpr u64 most_in_one_call = 0x7FFFF000;
  std::optional<user_regs_struct> registers = registers_of(thread);
  if (!registers) return std::nullopt;
  const ShortTransfer transfer{static_cast<long>(registers->orig_rax), registers->rax};
  const u64 wanted = transfer.call == SYS_getrandom ? registers->rsi : registers->rdx;
  if (transfer.done == 0 || transfer.done >= wanted || wanted > most_in_one_call ||
      !transfers_everything(thread, *registers)) {
    return std::nullopt;
  }
  advance_buffer(*registers, transfer.call, transfer.done);
  registers->rax = registers->orig_rax;
  registers->orig_rax = no_call;
  registers->rip -= call_length;
  if (::ptrace(PTRACE_SETREGS, thread, nullptr, &*registers) != 0) return std::nullopt;
  return transfer;
}

void finish_remainder(pid_t thread, const ShortTransfer& transfer) {
  std::optional<user_regs_struct> registers = registers_of(thread);
  if (!registers) return;
  advance_buffer(*registers, transfer.call, -transfer.done);
  registers->rax = transfer.done + (static_cast<long>(registers->rax) > 0 ? registers->rax : 0);
  ::ptrace(PTRACE_SETREGS, thread, nullptr, &*registers);
}

void cancel_remainder(pid_t thread, const ShortTransfer& transfer) {
  std::optional<user_regs_struct> registers = registers_of(thread);
  if (!registers) return;
  advance_buffer(*registers, transfer.call, -transfer.done);
  registers->rax = transfer.done;
  registers->rip += call_length;
  ::ptrace(PTRACE_SETREGS, thread, nullptr, &*registers);
}

}  // namespace whystall::trace

#else

// Elsewhere the kernel has overwritten the call's first argument by the time that the thread stops.
namespace whystall::trace {

void restart_interrupted_call(pid_t /*thread*/) {}
std::optional<ShortTransfer> begin_remainder(pid_t /*thread*/) { return std::nullopt; }
void finish_remainder(pid_t /*thread*/, const ShortTransfer& /*transfer*/) {}
void cancel_remainder(pid_t /*thread*/, const ShortTransfer& /*transfer*/) {}

}  // namespace whystall::trace

#endif
