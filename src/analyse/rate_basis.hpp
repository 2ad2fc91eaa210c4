// What counts and speeds are worked out from: each trace's real cycles, and the share of the time that it stands for.
#pragma once

#include <functional>

#include "analyse/estimate.hpp"

namespace whystall {

struct RateBasis {
  RateBasis(const Profile& of, const Estimator& estimator, const Estimate& whole, const Calibration& with,
            double seconds);

  const Profile& profile;
  const std::vector<TraceModel>& models;
  const Estimate& estimate;
  const Calibration& calibration;
  double user_s = 0;  // of one run
  double clock_hz = 0;
  std::vector<double> weights;  // by trace: its share of the samples
  std::vector<double> cycles;   // by trace: the real ones, as far as they are known
};

struct WeightedMean {
  double mean = 0;
  double deviation = 0;
};

// Of a figure of each trace. Traces are in order of time, and a change of phase is no error, so the deviation comes
// from the differences between neighbours.
WeightedMean mean_over(const std::vector<double>& weights, const std::function<double(std::size_t)>& figure);

// The share of the time in code whose real speed was measured.
double measured_share(const RateBasis& basis);
// The share of the time that the model cannot account for.
double unexplained_share(const RateBasis& basis);
// As a share of the pace, for code of which `measured` was measured.
double deviation_of_pace(double measured, const Calibration& calibration);

}  // namespace whystall
