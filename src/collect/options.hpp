#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "model/profile.hpp"
#include "os/launch.hpp"
#include "os/supervisor.hpp"

namespace whystall {

enum class SamplerChoice : u8 { automatic, timer, ptrace };

struct Progress {
  double elapsed_s = 0;
  u64 samples = 0;
  int run = 1;
  int runs = 1;
  bool stopping = false;  // the job is about to be stopped, so the terminal must be left tidy
};

// The parts of a run that get an estimate of their own.
struct Splits {
  double interval_s = 0;  // 0 for none
  bool per_thread = false;
};

struct MeasureOptions {
  std::vector<std::string> command;  // with `processes`, it only says for how long
  std::vector<pid_t> processes;
  Streams streams = own_streams;
  double delay_s = 0;
  double duration_s = 0;  // of an attachment; 0 for no limit
  double rate_hz = 0;     // 0 for the sampler's default
  int runs = 1;
  Splits splits;
  SamplerChoice sampler = SamplerChoice::automatic;
  bool replay = true;
  bool ptrace = true;
  Detail detail = Detail::hotspots;

  u64 most_looks = 0;        // replays and bursts; 0 for as many as their budget allows
  bool looks_often = false;  // for closer counts, at the cost of a slower program
  std::size_t sharers = 1;   // the ranks on this node

  std::function<void(const Progress&)> on_progress;
  std::function<void()> on_last_launch;
};

}  // namespace whystall
