#pragma once

#include "estimate/estimate.hpp"

namespace whystall {

// The sampled method's tree, parents first. With fewer than `fewest_samples`, its nodes have no values.
std::vector<Node> breakdown_of(const Estimate& estimate, u64 fewest_samples);

}  // namespace whystall
