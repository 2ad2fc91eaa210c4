// What counts and speeds are worked out from: each trace's real cycles, and the share of the time that it stands for.
#pragma once

#include <functional>

#include "analyse/estimate.hpp"

namespace whystall {

struct WeightedMean {
  double mean = 0;
  double deviation = 0;
};

struct RateBasis {
  RateBasis(const Profile& of, const Estimator& estimator, const Estimate& whole, const Calibration& with,
            double seconds);

  // Of a figure of each trace. A change of code or of phase is no error, so the deviation comes from the difference
  // between each trace and its peer, or failing that its neighbour.
  [[nodiscard]] WeightedMean mean(const std::vector<double>& by,
                                  const std::function<double(std::size_t)>& figure) const;

  const Profile& profile;
  const std::vector<TraceModel>& models;
  const Estimate& estimate;
  const Calibration& calibration;
  double user_s = 0;  // of one run
  double clock_hz = 0;
  std::vector<double> weights;  // by trace: its share of the samples
  std::vector<double> cycles;   // by trace: the real ones, as far as they are known
};

// The share of the time in code whose real speed was measured.
double measured_share(const RateBasis& basis);
// The share of the time that the model cannot account for.
double unexplained_share(const RateBasis& basis);
// The error that the traces have in common, as a share of their pace.
double deviation_of_pace(const RateBasis& basis, const std::vector<double>& weights);

}  // namespace whystall
