#pragma once

#include "pmu/metrics/model.hpp"

namespace whystall {

// Which metrics the user asks for.
struct Selection {
  int level = 1;  // 0 for no tree
  // toplev's: +Name adds, -Name and ^Name remove, and a leading ! starts from nothing. A name may hold * and end in
  // /LEVEL.
  std::vector<std::string> nodes{};
  std::vector<std::string> groups{};  // of metrics, or single ones
  bool has_info = false;              // every metric that is no node
};

// In the model's order. `unmatched` loses the patterns and groups that matched something.
std::vector<std::size_t> select_metrics(const Model& model, const Selection& selection,
                                        std::vector<std::string>& unmatched);

}  // namespace whystall
