// Measures the figures of data/cores.txt on the core at hand.
#pragma once

#include "model/calibration.hpp"

namespace whystall {

// The tries of one kernel, in cycles an operation.
struct KernelTries {
  std::string key;
  std::vector<double> cycles{};
  bool is_rate = false;
  std::string less{};
  bool is_scattered = false;  // its tries differ by nature, so the median counts, and not the best
};

// Rejects the whole if too many figures are noisy, or if the core was narrower than `listed` says it is.
MeasuredCore judge_tries(const std::vector<KernelTries>& all, const CoreModel& listed);

// It takes about 0.2 s, and up to three times that on a noisy machine.
MeasuredCore calibrate(const CoreModel& listed);

}  // namespace whystall
