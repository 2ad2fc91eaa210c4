#include "os/ptrace.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <ctime>

namespace whystall::trace {
namespace {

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
  if (::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0) return std::nullopt;
  return system_problem("ptrace failed", errno);
}

bool interrupt(pid_t thread) { return ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0; }
bool resume(pid_t thread, int signal) { return ::ptrace(PTRACE_CONT, thread, nullptr, long{signal}) == 0; }
bool detach(pid_t thread, int signal) { return ::ptrace(PTRACE_DETACH, thread, nullptr, long{signal}) == 0; }

Status peek(pid_t thread) {
  siginfo_t info{};
  // A tracer sees its stops without WSTOPPED, and so is not misled by job control.
  if (::waitid(P_PID, static_cast<id_t>(thread), &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
    return {Status::Kind::not_ours};
  if (info.si_pid == 0) return {Status::Kind::running};
  if (info.si_code != CLD_TRAPPED) return {Status::Kind::exited};
  // PTRACE_EVENT_STOP, in the high byte, is our interruption or a job-control stop. Detaching keeps the latter.
  if (info.si_status >> 8 != 0) return {Status::Kind::interrupted};
  return {Status::Kind::signal, info.si_status};
}

void reap(pid_t thread) { ::waitpid(thread, nullptr, WNOHANG | __WALL); }

bool discard_signal_from(pid_t thread, int descriptor) {
  siginfo_t info{};
  const bool is_from_it = ::ptrace(PTRACE_GETSIGINFO, thread, nullptr, &info) == 0 &&
                          (info.si_code == POLL_HUP || info.si_code == POLL_IN) && info.si_fd == descriptor;
  // Once a stop has been waited for, the kernel forgets its signal, even if the tracer dies.
  if (is_from_it) ::waitid(P_PID, static_cast<id_t>(thread), &info, WSTOPPED | WNOHANG | __WALL);
  return is_from_it;
}

}  // namespace whystall::trace
