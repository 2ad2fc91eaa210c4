#include "os/front.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "os/procfs.hpp"

namespace whystall {
namespace {

// Everything but our own faults.
sigset_t relayed_signals() {
  sigset_t set;
  sigfillset(&set);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&set, fault);
  return set;
}

// Else one of our own descriptors would take the place of a closed stderr.
void occupy_closed_standard_descriptors() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", O_RDWR | O_CLOEXEC) < 0) return;
  }
}

void stop_with(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  ::kill(::getpid(), signal);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  ::sigprocmask(SIG_BLOCK, &only, nullptr);
}

Expected<int> serve_as_front(pid_t worker, const Descriptor& relay) {
  const sigset_t signals = relayed_signals();
  for (;;) {
    siginfo_t info{};
    int status = 0;
    if (::sigwaitinfo(&signals, &info) < 0) continue;
    if (info.si_signo == SIGCHLD) {
      if (::waitpid(worker, &status, WNOHANG) != worker) continue;
      if (WIFEXITED(status)) return WEXITSTATUS(status);
      return Problem{"measuring failed", fmt::format("whystall's sampling process was ended by a signal: {}",
                                                     ::strsignal(WTERMSIG(status)))};
    }
    if (info.si_pid == worker) {
      if (info.si_code == SI_QUEUE) stop_with(info.si_value.sival_int);
    } else if (const auto number = static_cast<char>(info.si_signo); info.si_pid != ::getpid()) {
      [[maybe_unused]] const ssize_t sent = ::write(relay.get(), &number, 1);  // fails only if the worker has ended
    }
  }
}

}  // namespace

void let_go_of_files(const Inheritance& inherited, bool keep_outputs) {
  // They are replaced rather than closed, so that their numbers cannot come to mean something else.
  const Descriptor nothing{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  for (const int fd : inherited.files) {
    const bool is_output = (::fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY && fd != STDIN_FILENO;
    if (nothing && fd != STDERR_FILENO && !(keep_outputs && is_output)) ::dup2(nothing.get(), fd);
  }
}

Inheritance take_over(const sigset_t& signals) {
  occupy_closed_standard_descriptors();
  Inheritance inherited;
  ::sigprocmask(SIG_BLOCK, &signals, &inherited.mask);
  inherited.ignores_children = ::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  // Attaching takes descriptors for each thread.
  ::getrlimit(RLIMIT_NOFILE, &inherited.descriptors);
  const rlimit raised{inherited.descriptors.rlim_max, inherited.descriptors.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
  return inherited;
}

void wait_for_any(const std::vector<int>& descriptors, double timeout_s) {
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int fd : descriptors) watched.push_back({fd, POLLIN, 0});
  double whole = 0;
  const double fraction = std::modf(std::max(timeout_s, 0.0), &whole);
  const timespec timeout{static_cast<time_t>(whole), static_cast<long>(fraction * 1e9)};
  ::ppoll(watched.data(), watched.size(), &timeout, nullptr);
}

std::vector<Front::Signal> Front::take_signals() {
  std::array<char, 64> numbers{};
  const ssize_t count = relay_ ? ::read(relay_.get(), numbers.data(), numbers.size()) : -1;
  if (count == 0) relay_.reset();
  // A signal to the whole group reaches us too, and no later than the front can relay it.
  for (signalfd_siginfo own{}; ::read(own_signals_.get(), &own, sizeof own) > 0;) {
    if (own.ssi_signo != SIGCHLD) received_at_s_.emplace(static_cast<int>(own.ssi_signo), now_s());
  }
  std::erase_if(received_at_s_, [now = now_s()](const auto& entry) { return now - entry.second > 1; });
  std::vector<Signal> signals;
  for (ssize_t i = 0; i < count; ++i) {
    const int number = static_cast<unsigned char>(numbers[static_cast<std::size_t>(i)]);
    // A SIGCONT to the group takes a stop signal back out of our queue. The program has then had both already.
    const bool was_taken_back =
        (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) && received_at_s_.contains(SIGCONT);
    signals.push_back({number, !received_at_s_.extract(number).empty() || was_taken_back});
  }
  return signals;
}

void Front::stop(int signal) const {
  // A queued signal, since a plain one would merge with the terminal's own SIGTSTP.
  if (::getppid() != pid_ || ::sigqueue(pid_, SIGRTMAX, {.sival_int = signal}) != 0) return;
  // Else a `resume` could overtake it.
  const auto has_stopped = [&] {
    return parse_stat(read_or_empty(process_file(pid_, "stat"))).value_or(TaskStatus{}).state == 'T';
  };
  for (int tries = 0; tries < 200 && !has_stopped(); ++tries) ::usleep(1000);
}

void Front::resume() const {
  if (::getppid() == pid_) ::kill(pid_, SIGCONT);
}

Expected<int> run_behind_front(const std::function<int(Front&)>& work) {
  const sigset_t signals = relayed_signals();
  Inheritance inherited = take_over(signals);
  inherited.files = inherited_descriptors();

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return system_problem("cannot make a pipe", errno);
  Descriptor from_front{ends[0]};
  Descriptor to_worker{ends[1]};
  const pid_t front = ::getpid();
  const pid_t worker = ::fork();
  if (worker < 0) return system_problem("cannot start a process", errno);
  if (worker > 0) {
    from_front.reset();
    let_go_of_files(inherited, false);
    return serve_as_front(worker, to_worker);
  }
  to_worker.reset();
  // So that `pkill -9 whystall` spares it. Programs that mark regions look for this name too.
  ::prctl(PR_SET_NAME, "stall-sampler");
  Descriptor own_signals{::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
  if (!own_signals) return system_problem("cannot watch for signals", errno);
  Front link{front, std::move(from_front), std::move(own_signals), inherited};
  return work(link);
}

}  // namespace whystall
