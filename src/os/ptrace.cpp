#include "os/ptrace.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <ctime>

namespace whystall::trace {
namespace {

bool is_debug_trap(const siginfo_t& info) {
  return info.si_signo == SIGTRAP && (info.si_code == TRAP_HWBKPT || info.si_code == TRAP_TRACE);
}

// An exec waits for us to reap the threads that it kills, and a seize waits for the exec. While this exists,
// a timer interrupts the seize to reap them.
class SiblingReaper {
 public:
  explicit SiblingReaper(std::span<const pid_t> siblings) : siblings_{siblings} {
    struct sigaction action {};
    action.sa_sigaction = on_timer;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    ::sigaction(SIGRTMAX, &action, &old_action_);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGRTMAX);
    ::sigprocmask(SIG_UNBLOCK, &only, &old_mask_);
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGRTMAX;
    event.sigev_value.sival_ptr = this;
    constexpr itimerspec every_5_ms{{0, 5'000'000}, {0, 5'000'000}};
    has_timer_ = ::timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
    if (has_timer_) ::timer_settime(timer_, 0, &every_5_ms, nullptr);
  }
  SiblingReaper(const SiblingReaper&) = delete;
  SiblingReaper& operator=(const SiblingReaper&) = delete;
  ~SiblingReaper() {
    if (has_timer_) ::timer_delete(timer_);
    ::sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
    ::sigaction(SIGRTMAX, &old_action_, nullptr);
  }

 private:
  static void on_timer(int /*signal*/, siginfo_t* info, void* /*context*/) {
    if (info->si_code != SI_TIMER) return;
    const int error = errno;
    for (const pid_t sibling : static_cast<const SiblingReaper*>(info->si_value.sival_ptr)->siblings_) {
      if (peek(sibling).kind == Status::Kind::exited) reap(sibling);
    }
    errno = error;
  }

  std::span<const pid_t> siblings_;
  struct sigaction old_action_ {};
  sigset_t old_mask_{};
  timer_t timer_{};
  bool has_timer_ = false;
};

}  // namespace

std::optional<Problem> seize(pid_t thread, std::span<const pid_t> held_siblings) {
  std::optional<SiblingReaper> reaper;
  if (!held_siblings.empty()) reaper.emplace(held_siblings);
  if (::ptrace(PTRACE_SEIZE, thread, nullptr, long{PTRACE_O_TRACESYSGOOD}) == 0) return std::nullopt;
  return system_problem("ptrace failed", errno);
}

bool interrupt(pid_t thread) { return ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0; }
bool resume(pid_t thread) { return ::ptrace(PTRACE_CONT, thread, nullptr, nullptr) == 0; }
bool resume_to_system_call(pid_t thread) { return ::ptrace(PTRACE_SYSCALL, thread, nullptr, nullptr) == 0; }
bool single_step(pid_t thread) { return ::ptrace(PTRACE_SINGLESTEP, thread, nullptr, nullptr) == 0; }
bool detach(pid_t thread, int signal) { return ::ptrace(PTRACE_DETACH, thread, nullptr, long{signal}) == 0; }

Status peek(pid_t thread) {
  siginfo_t info{};
  // A tracer sees its stops without WSTOPPED, and so is not misled by job control.
  if (::waitid(P_PID, static_cast<id_t>(thread), &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
    return {Status::Kind::not_ours};
  if (info.si_pid == 0) return {Status::Kind::running};
  if (info.si_code != CLD_TRAPPED) return {Status::Kind::exited};
  if (info.si_status >> 8 != 0) return {Status::Kind::interrupted};
  if (info.si_status == (SIGTRAP | 0x80)) return {Status::Kind::system_call};
  return {Status::Kind::signal, info.si_status};
}

void reap(pid_t thread) { ::waitpid(thread, nullptr, WNOHANG | __WALL); }

bool stopped_by_debug_trap(pid_t thread) {
  siginfo_t info{};
  return ::ptrace(PTRACE_GETSIGINFO, thread, nullptr, &info) == 0 && is_debug_trap(info);
}

bool debug_trap_pending(pid_t thread) {
  std::array<siginfo_t, 32> queued{};
  for (__ptrace_peeksiginfo_args range{.off = 0, .flags = 0, .nr = queued.size()};; range.off += queued.size()) {
    const long count = ::ptrace(PTRACE_PEEKSIGINFO, thread, &range, queued.data());
    if (count <= 0) return false;
    if (std::any_of(queued.begin(), queued.begin() + count, is_debug_trap)) return true;
  }
}

}  // namespace whystall::trace
