#pragma once

#include "counting/readings.hpp"

namespace whystall {

// A run's readings in at most 32 stretches of time, whose spread gives margins.
class Batches {
 public:
  using Batch = std::vector<Reading>;  // by counter, summed over threads or CPUs

  // Adds to the open stretch, and closes it if it is long enough.
  void add(const Readings& gained, double length_s);
  [[nodiscard]] double batch_s() const { return batch_s_; }
  [[nodiscard]] const std::vector<Batch>& all() const { return batches_; }

 private:
  std::vector<Batch> batches_;
  double batch_s_ = 0.025;
  double open_s_ = 0;  // 0 if the last is closed
};

std::vector<Tally> tallies_of(const Batches::Batch& batch);
Batches::Batch sum_of(const std::vector<const Batches::Batch*>& batches);
// The 95% half-width from the values that result when each stretch in turn is left out. Nothing if they are too few.
std::optional<double> jackknife_margin(const std::vector<double>& without_each, double coverage);

}  // namespace whystall
