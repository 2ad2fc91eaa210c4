// Plans for CPUs that are not here, from the built-in recipes. Nothing is opened.
#include <gmock/gmock.h>

#include "pmu/counting/method.hpp"

namespace whystall {
namespace {

struct Planned {
  Planned(std::string_view cpu, MetricChoice choice)
      : sources{platform_of(model_called(cpu).value()), {}},
        method{choose_method(sources, {.metrics = std::move(choice), .counting = {}}, true)} {}

  [[nodiscard]] const Analysis& analysis() const { return method->plan.metrics.analyses.at(0); }

  Sources sources;
  Expected<Method> method;
};

TEST(Planner, EveryEventOfANodeIsInSomeGroupAndEveryCounterInOne) {
  for (const char* cpu : {"skx", "icx", "spr", "zen4", "neoverse-n2"}) {
    const Planned planned{cpu, {.selection = {.level = 2}}};
    const std::vector<BoundMetric> metrics = planned.analysis().model.bound();
    const Stage& stage = planned.analysis().stages.at(0);
    EventSet counted;
    for (const MetricGroup& group : stage.groups) counted.insert(group.events.begin(), group.events.end());
    for (const std::size_t metric : stage.metrics)
      EXPECT_TRUE(std::ranges::includes(counted, metrics[metric].events)) << cpu << ' ' << metrics[metric].name;
    const CounterPlan& plan = planned.method->plan.counters;
    std::vector<int> uses(plan.counters.size());
    for (const GroupSpec& group : plan.groups) {
      for (const std::size_t counter : group.counters) ++uses[counter];
    }
    EXPECT_THAT(uses, testing::AllOf(testing::Each(1), testing::SizeIs(testing::Ge(4)))) << cpu;
  }
}

TEST(Planner, SlotsLeadsTheGroupsThatNeedIt) {
  Planned planned{"spr", {.selection = {.level = 2}}};
  const CounterPlan& plan = planned.method->plan.counters;
  int shares = 0;
  for (const GroupSpec& group : plan.groups) {
    for (const std::size_t counter : group.counters) {
      if (!is_slots_share(planned.sources, plan.counters[counter])) continue;
      ++shares;
      EXPECT_TRUE(is_slots(planned.sources, plan.counters[group.counters.front()]));
    }
  }
  EXPECT_GE(shares, 8);
}

TEST(Planner, TheStagesOfADrillDownWaitForTheirNodes) {
  const Planned planned{"skx", {.selection = {.level = 2}, .drills = true}};
  const Analysis& analysis = planned.analysis();
  ASSERT_GT(analysis.stages.size(), 2U);
  for (const Stage& stage : analysis.stages) {
    for (const std::size_t metric : stage.metrics)
      EXPECT_TRUE(!stage.under || analysis.model.metrics()[metric].parent == stage.under);
    for (const MetricGroup& group : stage.groups)
      EXPECT_EQ(planned.method->plan.counters.groups[group.plan_groups.at(0)].is_on_call, stage.under.has_value());
  }
}

TEST(Planner, SaysWhyThereIsNoTreeOrNoSuchNode) {
  const Planned old{"k8", {}};
  EXPECT_FALSE(old.method->has_tree());
  EXPECT_TRUE(has_finding(old.method->why_no_tree, "no-tree"));
  const Planned mistyped{"skx", {.selection = {.nodes = {"+Memroy_Bound"}}}};
  EXPECT_THAT(mistyped.method.problem().what, testing::HasSubstr("Memroy_Bound"));
}

}  // namespace
}  // namespace whystall
