// The verdict of a tree from counters.
#pragma once

#include "result/result.hpp"

namespace whystall {

struct Bottleneck {
  std::optional<std::size_t> node;  // its place in the tree
  // Two siblings below it, or two roots, whose margins overlap.
  std::optional<std::pair<std::size_t, std::size_t>> tie;
};

// It goes down from the largest flagged root for as long as one flagged child stands clear of the others.
Bottleneck find_bottleneck(const std::vector<Node>& tree);
Verdict judge_tree(const std::vector<Node>& tree);
// The nodes that are out of range, or rest on too little.
std::vector<Finding> tree_findings(const std::vector<Node>& tree);

}  // namespace whystall
