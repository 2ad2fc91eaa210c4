#include "measure/watch.hpp"

#include <sys/signalfd.h>

#include "base/clock.hpp"
#include "os/launch.hpp"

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

Outcome Watcher::watch(const std::vector<std::string>& command, Observer& observer) {
  if (!signals_) return {Failure{Failure::Kind::measuring, system_problem("cannot watch for signals", EMFILE)}};
  std::optional<Child> child;
  if (!command.empty()) {
    Expected<Child> prepared = Child::prepare(command, inherited_);
    if (!prepared) return {Failure{Failure::Kind::measuring, prepared.problem()}};
    child = std::move(*prepared);
  }
  if (std::optional<Failure> failure = observer.begin(child ? std::optional{child->pid()} : std::nullopt))
    return {failure};
  if (const std::optional<Problem> problem = child ? child->start() : std::nullopt) return {launch_failure(*problem)};

  Outcome outcome;
  Child::Change change;
  bool has_enough = false;
  while (change.kind != Child::Change::Kind::ended && !has_enough && (child || !outcome.interrupted)) {
    std::vector<int> descriptors = observer.descriptors();
    descriptors.push_back(signals_.get());
    wait_for_any(descriptors, observer.due_s() - now_s());
    for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) > 0;) {
      const auto signal = static_cast<int>(info.ssi_signo);
      outcome.interrupted = outcome.interrupted || asks_to_end(signal);
      if (child && asks_to_end(signal)) child->deliver({signal, info.ssi_code == SI_KERNEL});
    }
    if (child) change = child->poll();
    has_enough = change.kind != Child::Change::Kind::ended && !observer.tick();
  }
  if (has_enough || !child) {
    observer.end({});
    // The user asked for this end, so it is no failure of the command's.
    if (child) child->deliver({SIGTERM, false});
    return outcome;
  }
  observer.end({change.user_s, change.kernel_s});
  outcome.exit_status = change.exit_status;
  outcome.signal = change.signal;
  return outcome;
}

Expected<int> run_in_shell(const std::string& line, const Inheritance& inherited) {
  Expected<Child> shell = Child::prepare({"/bin/sh", "-c", line}, inherited);
  if (!shell) return shell.problem();
  if (const std::optional<Problem> problem = shell->start()) return *problem;
  return shell->wait().exit_status;
}

}  // namespace whystall
