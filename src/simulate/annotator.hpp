#pragma once

#include "model/calibration.hpp"
#include "model/profile.hpp"
#include "simulate/caches.hpp"
#include "simulate/decoded.hpp"
#include "simulate/predictor.hpp"

namespace whystall {

struct Replay {
  ThreadId id;
  std::span<const Executed> executed;
  std::size_t kept = 0;  // how many of the first become the trace; the rest only warms the models
  std::function<CodeAddress(u64 ip)> locate;
};

// Turns replays into traces, by running them through a predictor and caches that stay warm from one to the next.
class Annotator {
 public:
  static constexpr std::size_t max_steps = 16384;

  explicit Annotator(const CoreModel& core);

  // Also notes a few addresses of each instruction that misses.
  Trace annotate(const Replay& replay, SeenAddresses& addresses);

 private:
  Step observe(const Executed& now, u64 next_ip, u64 space);
  Reach reach(Cache& first, u64 line);

  Predictor predictor_;
  Cache code_;
  Cache l1_;
  Cache l2_;
  StreamDetector streams_;
  u64 code_line_ = 0;
};

}  // namespace whystall
