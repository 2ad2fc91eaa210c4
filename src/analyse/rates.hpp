// Instructions, cycles and other counts without counters: each trace's events a cycle, times the cycles that it stands for.
#pragma once

#include "analyse/code_map.hpp"
#include "analyse/estimate.hpp"

namespace whystall {

// What the counts are worked out from.
struct RateBasis {
  RateBasis(const Profile& of, const Estimator& estimator, const Estimate& whole, const Calibration& with, double seconds);

  const Profile& profile;
  const std::vector<TraceModel>& models;
  const Estimate& estimate;
  const Calibration& calibration;
  double user_s = 0;  // of one run
  double clock_hz = 0;
  std::vector<double> weights;  // by trace: its share of the samples
  std::vector<double> cycles;   // by trace: the real ones, as far as they are known
};

bool is_estimated_event(std::string_view name);
// Of user mode. Only the cycles, if the traces stand for too little of the time.
std::vector<Count> estimated_counts(const RateBasis& basis);
// The share of the time in code whose real speed was measured.
double measured_share(const RateBasis& basis);
// The share of the time that the model cannot account for.
double unexplained_share(const RateBasis& basis);

// The hottest first.
std::vector<Speed> loop_speeds(const RateBasis& basis, CodeMap& code);
std::vector<Speed> function_speeds(const RateBasis& basis, CodeMap& code);

}  // namespace whystall
