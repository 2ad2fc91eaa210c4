// The process that the user started is only a front. Its child does the work, so that when the front is killed
// there is still someone to finish a stop that is under way, and let go of the measured program.
#pragma once

#include <sys/resource.h>

#include <csignal>
#include <functional>
#include <map>
#include <vector>

#include "base/handles.hpp"

namespace whystall {

// What a program would have inherited had the user started it directly.
struct Inheritance {
  sigset_t mask{};
  bool ignores_children = false;
  rlimit descriptors{};
  std::vector<int> files;
};

// Blocks those signals and makes room for many descriptors. It returns how things were.
Inheritance take_over(const sigset_t& signals);
// Sleeps until one of them is readable, or the time is up.
void wait_for_any(const std::vector<int>& descriptors, double timeout_s);

// The working child's view of the front.
class Front {
 public:
  struct Signal {
    int number = 0;
    bool whole_group = false;  // as from the terminal: every process of the job got it
  };

  Front(pid_t pid, Descriptor relay, Descriptor own_signals, Inheritance inherited)
      : pid_{pid}, relay_{std::move(relay)}, own_signals_{std::move(own_signals)}, inherited_{std::move(inherited)} {}

  // They become readable when a signal comes, or a child changes state.
  [[nodiscard]] std::vector<int> descriptors() const { return {relay_.get(), own_signals_.get()}; }
  // The signals that the front received since the last call.
  std::vector<Signal> take_signals();
  // Known after `take_signals`.
  [[nodiscard]] bool is_gone() const { return !relay_; }
  // Mirror the measured program's job control, so that the shell sees it.
  void stop(int signal) const;
  void resume() const;
  [[nodiscard]] const Inheritance& inherited() const { return inherited_; }

 private:
  pid_t pid_;
  Descriptor relay_;
  Descriptor own_signals_;
  Inheritance inherited_;
  std::multimap<int, double> received_at_s_;
};

// Runs `work` in a child, and returns its exit status in both processes.
Expected<int> run_behind_front(const std::function<int(Front&)>& work);

// Gives up the inherited files but stderr, so that their other ends notice when the program closes its own copies.
void let_go_of_files(const Inheritance& inherited, bool keep_outputs);

}  // namespace whystall
