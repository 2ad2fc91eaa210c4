#pragma once

#include "model/result.hpp"

namespace whystall {

// How some user-mode time divides among the causes.
struct Shares {
  u64 samples = 0;
  PerCause causes;           // they sum to 1
  PerCause margins;          // 95% half-widths, by chance
  PerLevel memory;           // the parts of the cause `memory`
  PerCause model_margins{};  // and by the model's own error, which is the same in every run
};

// The 95% half-width of a share of so many samples.
double sampling_margin(double share, u64 samples);

// The tree of causes, parents first. With fewer than `least_samples`, its nodes have no values.
std::vector<Node> breakdown_of(const Shares& shares, u64 least_samples);

}  // namespace whystall
