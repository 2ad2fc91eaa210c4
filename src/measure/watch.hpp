// Runs a command, or just waits, while an observer counts. Nothing is sampled, so it needs no second process.
#pragma once

#include "measure/observer.hpp"
#include "os/launch.hpp"

namespace whystall {

struct Outcome {
  std::optional<Failure> failure{};
  int exit_status = 0;
  int signal = 0;  // that killed the command
  bool interrupted = false;
};

class Watcher {
 public:
  // From now on, the signals that ask for an end are passed on to the command.
  Watcher();

  Outcome watch(const std::vector<std::string>& command, Observer* observer);

 private:
  Outcome follow(const std::optional<Child>& child, Observer* observer);
  bool pass_on_signals(const std::optional<Child>& child, Outcome& outcome);

  Inheritance inherited_;
  Descriptor signals_;
};

// Gives its exit status.
Expected<int> run_in_shell(const std::string& line, const Inheritance& inherited);

}  // namespace whystall
