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
#include <climits>
#include <tuple>
#include <utility>

#include "os/procfs.hpp"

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

using Pieces = std::deque<Remainder::Piece>;

template <class T>
T read_from(pid_t thread, u64 address) {
  std::array<u8, sizeof(T)> bytes{};
  return memory_of(thread)(address, bytes) == bytes.size() ? load<T>(bytes.data()) : T{};
}

Pieces read_pieces(pid_t thread, u64 address, u64 count) {
  Pieces pieces;
  for (u64 i = 0; i < std::min<u64>(count, IOV_MAX); ++i)
    pieces.push_back(read_from<Remainder::Piece>(thread, address + i * sizeof(iovec)));
  return pieces;
}

// The buffers of a call that, left alone, transfers all of them. A read from a pipe, say, does not.
Pieces buffers_of(pid_t thread, const user_regs_struct& call) {
  const auto file = [&] {
    struct stat status {};
    ::stat(fmt::format("/proc/{}/fd/{}", thread, static_cast<int>(call.rdi)).c_str(), &status);
    return status;
  };
  const auto is_stream = [&](mode_t mode) { return S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode); };
  constexpr unsigned memory_devices = 1;  // /dev/zero, /dev/urandom
  Pieces plain{{call.rsi, call.rdx}};
  switch (call.orig_rax) {
    case SYS_getrandom: return {{call.rdi, call.rsi}};
    case SYS_sendto: return plain;
    case SYS_read: return S_ISCHR(file().st_mode) && major(file().st_rdev) == memory_devices ? plain : Pieces{};
    case SYS_write: return is_stream(file().st_mode) ? plain : Pieces{};
    case SYS_writev: return is_stream(file().st_mode) ? read_pieces(thread, call.rsi, call.rdx) : Pieces{};
    case SYS_sendmsg: {
      const auto message = read_from<msghdr>(thread, call.rsi);
      return read_pieces(thread, reinterpret_cast<u64>(message.msg_iov), message.msg_iovlen);
    }
    default: return {};
  }
}

void consume(Pieces& pieces, u64 bytes) {
  for (; !pieces.empty() && pieces.front().size <= bytes; pieces.pop_front()) bytes -= pieces.front().size;
  if (!pieces.empty()) pieces.front() = {pieces.front().address + bytes, pieces.front().size - bytes};
}

// Rewinds the thread to its `syscall` instruction, with the arguments for the next piece.
bool set_up_call(pid_t thread, const Remainder& remainder) {
  if (remainder.pieces.empty()) return false;
  auto call = load<user_regs_struct>(remainder.registers.data());
  call.rax = std::exchange(call.orig_rax, no_call);
  call.rip -= call_length;
  if (call.rax == SYS_writev) call.rax = SYS_write;
  if (call.rax == SYS_sendmsg)
    std::tie(call.rax, call.r10, call.r8, call.r9) = std::tuple{SYS_sendto, u64{call.rdx}, 0, 0};
  (call.rax == SYS_getrandom ? call.rdi : call.rsi) = remainder.pieces.front().address;
  (call.rax == SYS_getrandom ? call.rsi : call.rdx) = remainder.pieces.front().size;
  return ::ptrace(PTRACE_SETREGS, thread, nullptr, &call) == 0;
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

std::optional<Remainder> begin_remainder(pid_t thread) {
  constexpr u64 most_in_one_call = 0x7FFFF000;
  const std::optional<user_regs_struct> call = registers_of(thread);
  if (!call || call->rax == 0 || call->rax >= most_in_one_call) return std::nullopt;
  const auto* bytes = reinterpret_cast<const u8*>(&*call);
  Remainder remainder{{bytes, bytes + sizeof *call}, call->rax, buffers_of(thread, *call)};
  consume(remainder.pieces, remainder.done);
  return set_up_call(thread, remainder) ? std::optional{std::move(remainder)} : std::nullopt;
}

bool continue_remainder(pid_t thread, Remainder& remainder) {
  const u64 result = registers_of(thread).value_or(user_regs_struct{}).rax;
  if (static_cast<long>(result) <= 0) return false;
  remainder.done += result;
  const bool whole = result == remainder.pieces.front().size;
  consume(remainder.pieces, result);
  return whole && set_up_call(thread, remainder);
}

void end_remainder(pid_t thread, const Remainder& remainder) {
  auto call = load<user_regs_struct>(remainder.registers.data());
  call.rax = remainder.done;
  ::ptrace(PTRACE_SETREGS, thread, nullptr, &call);
}

}  // namespace whystall::trace

#else

// Elsewhere the kernel has overwritten the call's first argument by the time that the thread stops.
namespace whystall::trace {

void restart_interrupted_call(pid_t /*thread*/) {}
std::optional<Remainder> begin_remainder(pid_t /*thread*/) { return std::nullopt; }
bool continue_remainder(pid_t /*thread*/, Remainder& /*remainder*/) { return false; }
void end_remainder(pid_t /*thread*/, const Remainder& /*remainder*/) {}

}  // namespace whystall::trace

#endif
