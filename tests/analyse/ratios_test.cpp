#include "analyse/ratios.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

namespace whystall {
namespace {

// Each round has its own speed, and one run in twenty is disturbed.
int found_different(double true_ratio, unsigned seed) {
  std::mt19937 random{seed};
  std::normal_distribution<double> noise{0, 0.03};
  const auto timed = [&](double seconds) { return seconds * std::exp(noise(random)) * (random() % 20 == 0 ? 2 : 1); };
  int found = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::vector<double> first_s;
    std::vector<double> second_s;
    for (int round = 0; round < 30; ++round) {
      const double speed = std::exp(10 * noise(random));
      first_s.push_back(timed(speed));
      second_s.push_back(timed(speed * true_ratio));
    }
    found += paired_ratio(first_s, second_s).is_significant() == true ? 1 : 0;
  }
  return found;
}

TEST(Ratios, EqualCommandsAreRarelyCalledDifferent) { EXPECT_LE(found_different(1, 1), 25); }
TEST(Ratios, ATenthIsFound) { EXPECT_GE(found_different(1.1, 2), 950); }

TEST(Ratios, AFewRunsGetStudentsInterval) {
  // The logarithms' mean is 0.2 and their deviation 0.1, and t(0.995, 2) is 9.925.
  const TimeRatio ratio = paired_ratio({1, 1, 1}, {std::exp(0.1), std::exp(0.2), std::exp(0.3)});
  EXPECT_NEAR(std::log(ratio.ratio), 0.2, 1e-9);
  EXPECT_NEAR(std::log(ratio.high.value()), 0.2 + 9.925 * 0.1 / std::sqrt(3), 0.005);
}

TEST(Ratios, OneRunHasNoInterval) {
  const TimeRatio ratio = unpaired_ratio({2}, {3});
  EXPECT_DOUBLE_EQ(ratio.ratio, 1.5);
  EXPECT_EQ(ratio.is_significant(), std::nullopt);
}

}  // namespace
}  // namespace whystall
