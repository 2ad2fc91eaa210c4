#pragma once

#include <atomic>
#include <future>
#include <thread>
#include "base/problem.hpp"
#include "machine/core_probe.hpp"
#include "model/sample.hpp"

namespace whystall {

// Stops one thread for a replay, and lets go of it `longest_s` after the stop, whatever its owner is doing.
//
// The tracer is a thread of its own. That gives the time limit, and a way out if the thread never stops: ptrace can
// detach only from a stopped thread, but the kernel detaches from any when its tracer ends.
class Hold {
 public:
  enum class Way : u8 {
    // A timer that fires only in user mode sends the thread a signal, so the stop never falls inside a system call.
    timer,
    interrupt
  };

  static constexpr double longest_s = 0.0017;

  // Returns once the thread has stopped, or that has been given up.
  Hold(ThreadId id, Way way);

  // Nothing if it did not stop.
  [[nodiscard]] const std::optional<FullRegisters>& registers() const { return registers_; }
  [[nodiscard]] const std::optional<Problem>& refusal() const { return refusal_; }
  [[nodiscard]] bool is_held() const { return is_held_; }
  // Returns how long it was held.
  double release();
  // Of the thread's core while it was held. It is known after `release`.
  [[nodiscard]] const CoreState& core() const { return core_; }

 private:
  void trace(ThreadId id, Way way, std::promise<void>& decided, const std::future<void>& released);

  std::optional<FullRegisters> registers_;
  std::optional<Problem> refusal_;
  std::atomic<bool> is_held_ = false;
  std::atomic<bool> is_probing_ = false;
  double held_s_ = 0;
  CoreState core_;
  std::jthread tracer_;
  std::promise<void> released_;  // destroying it releases the thread too, so it comes last
};

}  // namespace whystall
