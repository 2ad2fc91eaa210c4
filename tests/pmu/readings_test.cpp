#include "model/readings.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "pmu/metrics/batches.hpp"

namespace whystall {
namespace {

TEST(Tally, ScalesEachCpuByItsOwnCoverage) {
  Tally tally;
  tally.add(Reading{100, 1000, 500});
  tally.add(Reading{30, 1000, 100});
  EXPECT_EQ(tally.scaled(), 500);
}

TEST(Tally, TellsNeverRunningFromCountingNothing) {
  Tally tally;
  tally.add(Reading{0, 1000, 0});
  EXPECT_EQ(tally.scaled(), std::nullopt);
  tally.add(Reading{0, 1000, 1000});
  EXPECT_EQ(tally.scaled(), 0);
}

TEST(Margin, IsThatOfAMeanAndShrinksWithCoverage) {
  // The means of 1 to 5 without each in turn. Student's t for five values is 2.776.
  const std::vector<double> means{3.5, 3.25, 3, 2.75, 2.5};
  EXPECT_NEAR(*jackknife_margin(means, 0), 2.776 * std::sqrt(2.5 / 5), 0.05);
  EXPECT_EQ(jackknife_margin(means, 1), 0);
  EXPECT_EQ(jackknife_margin({1, 2}, 0), std::nullopt);
}

}  // namespace
}  // namespace whystall
