#pragma once

#include <functional>
#include <list>
#include "model/sample.hpp"
#include "os/ptrace.hpp"

namespace whystall {

// Why ptrace refused, unless it was only that the thread had ended.
std::optional<Problem> refusal_in(Problem problem, ThreadId id);

// Stops threads for a sample each, where there is no timer. A thread is traced only from its interruption to its
// release, so forks, execs and signals in between run untraced and exactly as without us.
class Tracer {
 public:
  using Visit = std::function<void()>;

  // `own_child` is reaped by its owner, never by the tracer.
  explicit Tracer(pid_t own_child) : own_child_{own_child} {}
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { finish(); }

  // Asks a thread to stop; a later `serve` calls `visit` while it is stopped. False if the thread cannot be traced.
  bool interrupt(ThreadId id, Visit visit);
  // Visits and releases the threads that have stopped, waiting up to `patience_s` for the others.
  void serve(double patience_s);
  // Releases every thread without a visit.
  void finish();

  [[nodiscard]] bool traces(ThreadId id) const;
  [[nodiscard]] bool is_idle() const { return traced_.empty(); }
  // Whether a thread is about to stop, so that any long work of ours would keep it waiting.
  [[nodiscard]] bool expects_stop() const;
  [[nodiscard]] double held_s() const { return held_s_; }
  // Why the kernel refused, if it never once agreed.
  [[nodiscard]] std::optional<Problem> refusal() const { return ever_seized_ ? std::nullopt : refusal_; }

 private:
  struct Traced {
    ThreadId id;
    Visit visit;
    double since_s = 0;
  };

  // True once the thread is no longer ours.
  bool release_if_stopped(Traced& traced);

  pid_t own_child_;
  std::list<Traced> traced_;
  double held_s_ = 0;
  bool ever_seized_ = false;
  std::optional<Problem> refusal_;
};

}  // namespace whystall
