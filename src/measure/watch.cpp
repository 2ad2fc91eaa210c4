#include "measure/watch.hpp"

#include <sys/signalfd.h>

#include "base/clock.hpp"

namespace whystall {

Watcher::Watcher() {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD}) {
    // A blocked signal arrives even if it is ignored, as SIGHUP is under nohup.
    struct sigaction action {};
    if (signal != SIGHUP || ::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_IGN)
      sigaddset(&watched, signal);
  }
  inherited_ = take_over(watched);
  signals_ = Descriptor{::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)};
}

// False if the command will not end as it was asked to.
bool Watcher::pass_on_signals(const std::optional<Child>& child, Outcome& outcome) {
  bool is_heeded = true;
  for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) > 0;) {
    const auto signal = static_cast<int>(info.ssi_signo);
    if (!asks_to_end(signal)) continue;
    outcome.interrupted = true;
    if (!child) continue;
    child->deliver({signal, info.ssi_code == SI_KERNEL});
    // A script's background job is born ignoring SIGINT, and passes that on.
    struct sigaction action {};
    if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_IGN) continue;
    outcome.exit_status = 128 + signal;
    is_heeded = false;
  }
  return is_heeded;
}

Outcome Watcher::watch(const std::vector<std::string>& command, Observer* observer) {
  if (!signals_) return {Failure{Failure::Kind::measuring, system_problem("cannot watch for signals", EMFILE)}};
  std::optional<Child> child;
  if (!command.empty()) {
    Expected<Child> prepared = Child::prepare(command, inherited_);
    if (!prepared) return {Failure{Failure::Kind::measuring, prepared.problem()}};
    child = std::move(*prepared);
  }
  if (std::optional<Failure> failure =
          observer != nullptr ? observer->begin(child ? std::optional{child->pid()} : std::nullopt) : std::nullopt)
    return {failure};
  if (const std::optional<Problem> problem = child ? child->start() : std::nullopt) return {launch_failure(*problem)};
  return follow(child, observer);
}

Outcome Watcher::follow(const std::optional<Child>& child, Observer* observer) {
  Outcome outcome;
  for (;;) {
    std::vector<int> descriptors = observer != nullptr ? observer->descriptors() : std::vector<int>{};
    descriptors.push_back(signals_.get());
    wait_for_any(descriptors, observer != nullptr ? observer->due_s() - now_s() : 3600);
    const bool goes_on = pass_on_signals(child, outcome) && (child || !outcome.interrupted);
    if (const Child::Change change = child ? child->poll() : Child::Change{};
        change.kind == Child::Change::Kind::ended) {
      if (observer != nullptr) observer->end({change.user_s, change.kernel_s});
      return {std::nullopt, change.exit_status, change.signal, outcome.interrupted};
    }
    if (observer != nullptr && !(goes_on && observer->tick())) break;
  }
  observer->end({});
  if (!child) return outcome;
  // The user asked for this end, so it is no failure of the command's.
  child->deliver({SIGTERM, false});
  outcome.interrupted = follow(child, nullptr).interrupted || outcome.interrupted;
  return outcome;
}

Expected<int> run_in_shell(const std::string& line, const Inheritance& inherited) {
  Expected<Child> shell = Child::prepare({"/bin/sh", "-c", line}, inherited);
  if (!shell) return shell.problem();
  if (const std::optional<Problem> problem = shell->start()) return *problem;
  return shell->wait().exit_status;
}

}  // namespace whystall
