// Keeps the sampled accesses that could show threads competing for a cache line. There are far more samples than
// replays, and they are there on every architecture.
#pragma once

#include "model/profile.hpp"

namespace whystall {

class TouchLog {
 public:
  // Every sample on a CPU, before its access.
  void note_time(double time_s, double seconds);
  void add(Touch touch);
  std::vector<Touch> finish();

 private:
  void end_period();

  u32 period_ = 0;
  double cpu_s_ = 0;  // in this period
  std::vector<Touch> current_;
  std::vector<Touch> kept_;
};

}  // namespace whystall
