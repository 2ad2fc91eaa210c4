// Finds the node of a top-down tree that holds the program up.
#pragma once

#include "model/result.hpp"

namespace whystall {

struct Bottleneck {
  std::optional<std::size_t> node;  // its place in the tree
  // Two siblings below it, or two roots, whose margins overlap.
  std::optional<std::pair<std::size_t, std::size_t>> tie;
};

// It goes down from the largest flagged root for as long as one flagged child stands clear of the others.
Bottleneck find_bottleneck(const std::vector<Node>& tree);
// The node's own cause in data/nodes.txt, or else that of its nearest ancestor with one.
Cause cause_at(const std::vector<Node>& tree, const Node& node);
// Whether every node of level 1 has a value that can be trusted.
bool has_sound_roots(const std::vector<Node>& tree);

}  // namespace whystall
