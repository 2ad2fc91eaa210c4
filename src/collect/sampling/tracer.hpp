#pragma once

#include <functional>
#include <list>

#include "base/problem.hpp"
#include "model/sample.hpp"
#include "os/call_repair.hpp"

namespace whystall {

// Holds threads for a moment each. A thread is traced only from its interruption to its release, so forks, execs
// and signals in between run untraced and exactly as without us.
class Tracer {
 public:
  using Visit = std::function<void()>;
  using MayTrace = std::function<bool(pid_t process)>;

  // `own_child` is reaped by its owner, never by the tracer.
  Tracer(pid_t own_child, MayTrace may_trace) : own_child_{own_child}, may_trace_{std::move(may_trace)} {}
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  // Asks a thread to stop; a later `serve` calls `visit` while it is held. False if the thread cannot be traced.
  bool interrupt(ThreadId id, Visit visit);
  // Visits and releases the threads that have stopped, waiting up to `patience_s` for the others.
  void serve(double patience_s);
  // Releases every thread without a visit.
  void finish();

  [[nodiscard]] bool holds(ThreadId id) const;
  [[nodiscard]] double held_s() const { return held_s_; }
  // Why the kernel refused, if it never once agreed.
  [[nodiscard]] std::optional<Problem> refusal() const { return ever_seized_ ? std::nullopt : refusal_; }

 private:
  struct Hold {
    ThreadId id;
    Visit visit;
    std::optional<trace::Remainder> remainder{};
    bool in_call = false;  // the remainder's call has begun
  };

  // Takes the thread one step towards its release. True once it is no longer ours.
  bool advance(Hold& hold);
  static bool advance_remainder(Hold& hold, trace::Remainder& remainder, bool at_call, int signal);

  pid_t own_child_;
  MayTrace may_trace_;
  std::list<Hold> holds_;
  double held_s_ = 0;
  bool ever_seized_ = false;
  std::optional<Problem> refusal_;
};

}  // namespace whystall
