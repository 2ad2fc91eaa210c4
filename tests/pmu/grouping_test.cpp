#include "pmu/metrics/grouping.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

namespace whystall {
namespace {

using Set = std::set<std::size_t>;

constexpr u64 any_general = 0xFF;

bool all_fit(const std::vector<Demand>& demands, const Capacity& capacity = {}) {
  Set all;
  for (std::size_t event = 0; event < demands.size(); ++event) all.insert(event);
  return fit_together(all, demands, capacity);
}

TEST(Grouping, HonoursEachConstraint) {
  const Demand plain{any_general};
  const Demand cycles{any_general | fixed_counter(1)};
  EXPECT_TRUE(all_fit({plain, plain, plain, plain, cycles}));
  EXPECT_FALSE(all_fit({plain, plain, plain, plain, cycles}, {.resident = cycles}));
  EXPECT_FALSE(all_fit({{4}, {4}}));
  EXPECT_FALSE(all_fit({plain, {.counters = any_general, .is_alone = true}}));
  EXPECT_FALSE(all_fit({plain, plain, {.counters = any_general, .halves = true}}));
  EXPECT_FALSE(all_fit({plain, plain, plain, {.counters = any_general, .is_double = true}}));
  const auto offcore = [](u64 value) { return Demand{any_general, Demand::Register::offcore, value}; };
  EXPECT_TRUE(all_fit({offcore(1), offcore(2), offcore(1)}));
  EXPECT_FALSE(all_fit({offcore(1), offcore(2), offcore(3)}));
  EXPECT_FALSE(all_fit({{any_general, Demand::Register::frontend, 1}, {any_general, Demand::Register::frontend, 2}}));
}

template <class Number>
Number any_of_range(Number least, Number end) {
  return *rc::gen::resize(100, rc::gen::inRange(least, end));
}

std::vector<Demand> random_demands(std::size_t count) {
  std::vector<Demand> demands(count);
  for (Demand& demand : demands)
    demand.counters = any_of_range<u64>(1, 16) | (any_of_range(0, 4) == 0 ? fixed_counter(0) : 0);
  return demands;
}

// Tries every assignment.
bool can_be_seated(const std::vector<Demand>& demands, std::size_t next, u64 taken) {
  if (next == demands.size()) return true;
  return std::ranges::any_of(std::array<u64, 5>{1, 2, 4, 8, fixed_counter(0)}, [&](u64 counter) {
    return (demands[next].counters & counter & ~taken) != 0 && can_be_seated(demands, next + 1, taken | counter);
  });
}

RC_GTEST_PROP(Grouping, FitsExactlyWhenSomeAssignmentExists, ()) {
  const std::vector<Demand> demands = random_demands(any_of_range<std::size_t>(1, 7));
  RC_ASSERT(all_fit(demands) == can_be_seated(demands, 0, 0));
}

RC_GTEST_PROP(Grouping, CountsEveryEventAndKeepsFormulasWhole, ()) {
  std::vector<Demand> demands = random_demands(12);
  demands[0] = {fixed_counter(3)};
  demands[1].leader = 0;
  demands[2].is_alone = true;
  Grouping formulas(any_of_range<std::size_t>(1, 12));
  for (Set& formula : formulas) {
    for (int left = any_of_range(1, 7); left > 0; --left) formula.insert(any_of_range<std::size_t>(0, 12));
  }
  const Grouping groups = pack_groups(formulas, demands, {});
  const auto is_in_a_group = [&](const Set& events) {
    return std::ranges::any_of(groups, [&](const Set& group) { return std::ranges::includes(group, events); });
  };
  for (const Set& group : groups)
    RC_ASSERT(fit_together(group, demands, {}) && (!group.contains(1) || group.contains(0)));
  for (const Set& formula : formulas) {
    RC_ASSERT(is_in_a_group(formula) == fit_together(formula, demands, {}));
    for (const std::size_t event : formula) RC_ASSERT(is_in_a_group({event}));
  }
}

}  // namespace
}  // namespace whystall
