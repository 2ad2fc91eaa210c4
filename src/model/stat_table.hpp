#pragma once

#include "model/result.hpp"

namespace whystall {

// What `stat` prints at the end, or for one interval.
struct StatTable {
  std::vector<Count> rows;     // scope by scope
  std::vector<double> runs_s;  // the elapsed time of each run
  std::optional<double> user_s{};
  std::optional<double> kernel_s{};
  std::vector<Finding> findings{};

  [[nodiscard]] double elapsed_s() const {
    double sum_s = 0;
    for (const double run_s : runs_s) sum_s += run_s;
    return share(sum_s, runs_s.size());
  }
};

}  // namespace whystall
