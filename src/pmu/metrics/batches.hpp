#pragma once

#include "model/counts.hpp"
#include "model/readings.hpp"

namespace whystall {

// Sums a run's readings into at most 32 stretches of time. How much the stretches differ gives the margins.
class Batches {
 public:
  // Adds to the open stretch, and closes it if it is long enough.
  void add(const Readings& gained, double length_s);
  [[nodiscard]] double batch_s() const { return batch_s_; }
  [[nodiscard]] const std::vector<Batch>& all() const { return batches_; }

 private:
  std::vector<Batch> batches_;
  double batch_s_ = 0.025;
  double open_s_ = 0;  // 0 if the last is closed
};

std::vector<Tally> tallies_of(const Batch& batch);
Batch sum_of(const std::vector<const Batch*>& batches);
// The 95% half-width from the values that result when each stretch in turn is left out. Nothing if they are too few.
std::optional<double> jackknife_margin(const std::vector<double>& without_each, double coverage);

}  // namespace whystall
