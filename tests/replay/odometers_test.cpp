#include "replay/odometers.hpp"

#include <gmock/gmock.h>

namespace whystall {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Field;
using testing::Optional;

TEST(Odometers, OnlyRegistersThatMoveSteadilyThroughoutCount) {
  std::vector<Checkpoint> checkpoints(40);
  for (u64 i = 0; i < checkpoints.size(); ++i) {
    checkpoints[i].step = 1000 * i;
    checkpoints[i].registers.general = {250 * i,                      // a loop of 4 steps
                                        0x7F00'0000'0000 - 2000 * i,  // a pointer that goes down
                                        scramble(i),
                                        250 * (i % 16),              // an inner loop's counter
                                        250 * std::min<u64>(i, 12),  // a loop that ends
                                        i * i * i,
                                        100'000 * i};  // 32 bits that would soon wrap around
  }
  EXPECT_THAT(register_odometers(checkpoints),
              ElementsAre(Field(&Odometer::per_step, 0.25), Field(&Odometer::per_step, -2)));
}

TEST(Odometers, AVariableIsEitherHalfOfAWord) {
  std::vector<WordChange> changes;
  for (u64 i = 0; i < 100; ++i) {
    changes.push_back({10 * i, 0x1000, (i << 32) + 7, ((i + 1) << 32) + 7});
    changes.push_back({10 * i + 1, 0x2000, scramble(i), scramble(i + 1)});
  }
  const std::vector<Odometer> found = variable_odometers(changes, 1000);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].place, 0x1004);
  EXPECT_DOUBLE_EQ(found[0].per_step, 0.1);
}

TEST(Odometers, ARateNeedsMostLegsToAgree) {
  std::vector<Leg> legs(8, {3000, 1e-6});
  legs[2].steps = -90'000;  // the loop started again
  legs[5].seconds = 1e-3;   // the thread was preempted
  EXPECT_THAT(agreed_rate(legs, 2), Optional(DoubleNear(3e9, 1)));
  legs[0].steps = legs[1].steps = 10;
  EXPECT_EQ(agreed_rate(legs, 2), std::nullopt);
  EXPECT_EQ(agreed_rate(std::vector<Leg>(4, {3000, 1e-6}), 2), std::nullopt);
  EXPECT_EQ(agreed_rate(std::vector<Leg>(8, {1e6, 1e-6}), 2), std::nullopt) << "faster than any core";
}

TEST(Odometers, TheCostOfATickCancelsOut) {
  const auto ticks = [](double period_s, double rate) {
    return std::vector<Leg>(8, {rate * (period_s - 12e-6), period_s});
  };
  EXPECT_THAT(rate_between(ticks(43e-6, 5e9), ticks(113e-6, 5e9)), Optional(DoubleNear(5e9, 1)));
  EXPECT_EQ(rate_between(ticks(43e-6, 5e9), ticks(113e-6, 1e9)), std::nullopt);
}

}  // namespace
}  // namespace whystall
