#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "measure/observer.hpp"
#include "measure/profile.hpp"

namespace whystall {

enum class SamplerChoice : u8 { automatic, timer, ptrace };

struct Progress {
  double elapsed_s = 0;
  u64 samples = 0;
  int run = 1;
  int runs = 1;
  bool stopping = false;  // the job is about to be stopped, so the terminal must be left tidy
};

struct MeasureOptions {
  std::vector<std::string> command;  // with `processes`, it only says for how long
  std::vector<pid_t> processes;
  double delay_s = 0;
  double rate_hz = 0;  // 0 for the sampler's default
  int runs = 1;
  Profile::Splits splits;
  SamplerChoice sampler = SamplerChoice::automatic;
  bool replay = true;
  bool ptrace = true;
  Observer* observer = nullptr;  // counts beside the sampling
  std::function<void(const Progress&)> on_progress;
  std::function<void()> on_last_launch;
};

}  // namespace whystall
