#pragma once

#include "counting/stat_plan.hpp"
#include "counting/targets.hpp"

namespace whystall {

// Of one run or one interval.
struct Span {
  double elapsed_s = 0;
  std::optional<double> user_s{};  // known once a command has ended
  std::optional<double> kernel_s{};
};

// The plan's rows within one scope. `places` are those of each counter there; rows with none are left out.
std::vector<Count> rows_in(const StatPlan& plan, const CounterSet& counters,
                           const std::vector<std::vector<std::size_t>>& places, const std::vector<Tally>& tallies,
                           const Span& span, bool scales);

// The mean of repeated runs' rows.
class RowMeans {
 public:
  void add(const std::vector<Count>& rows);
  [[nodiscard]] std::vector<Count> rows() const;

 private:
  struct Sums {
    Count row;
    double runs = 0, counted = 0, mean = 0, squares = 0;
  };

  std::vector<Sums> sums_;
  std::map<std::string, std::size_t> numbers_;
};

}  // namespace whystall
