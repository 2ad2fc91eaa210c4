#include <gtest/gtest.h>

#include "estimate/caches.hpp"
#include "estimate/footprint.hpp"
#include "estimate/pipeline.hpp"
#include "estimate/predictor.hpp"

namespace whystall {
namespace {

double miss_rate(const std::function<u64(u64 time)>& outcome) {
  Predictor predictor{4096};
  int misses = 0;
  for (u64 time = 0; time < 20'000; ++time)
    misses += predictor.mispredicts(0x1000, outcome(time)) && time >= 10'000 ? 1 : 0;
  return misses / 10'000.0;
}

TEST(Predictor, LearnsPatternsButNotNoise) {
  EXPECT_NEAR(miss_rate([](u64 time) { return scramble(time) % 2; }), 0.5, 0.03);
  EXPECT_NEAR(miss_rate([](u64 time) { return scramble(time) % 8; }), 0.875, 0.03);
  EXPECT_NEAR(miss_rate([](u64 time) { return scramble(time) % 50 == 0 ? 1U : 0U; }), 0.02, 0.01);
  EXPECT_LT(miss_rate([](u64 time) { return scramble(time % 1000) % 2; }), 0.01);
  EXPECT_LT(miss_rate([](u64 time) { return time % 100 == 0 ? 1U : 0U; }), 0.001);
}

TEST(Cache, EvictsTheLeastRecentlyUsed) {
  using enum Cache::Outcome;
  Cache cache{2 * line_bytes, 1};
  std::vector<Cache::Outcome> outcomes;
  for (const u64 line : {0U, 1U, 0U, 2U, 0U, 1U}) outcomes.push_back(cache.access(line));
  EXPECT_EQ(outcomes, (std::vector{cold, cold, hit, miss, hit, miss}));
}

TEST(StreamDetector, ForeseesRunsAndShortStridesOnly) {
  const auto foreseen = [](const std::function<u64(u64)>& line) {
    StreamDetector detector;
    int count = 0;
    for (u64 i = 0; i < 100; ++i) count += detector.foresees(1, line(i)) ? 1 : 0;
    return count;
  };
  EXPECT_EQ(foreseen([](u64 i) { return 5000 - i; }), 98);
  EXPECT_EQ(foreseen([](u64 i) { return 5000 + 8 * i; }), 98);
  EXPECT_EQ(foreseen([](u64 i) { return 5000 + 500 * i; }), 0);
  EXPECT_EQ(foreseen([](u64 i) { return scramble(i + 1) >> 20; }), 0);
}

TEST(Footprint, AddsObjectsButNotTheSpaceBetweenThemOrOtherProcesses) {
  Dice dice;
  std::vector<DataAddress> addresses;
  for (int i = 0; i < 24; ++i) {
    addresses.push_back({1, 0x5500'0000'0000 + dice.below(10 * mib)});
    addresses.push_back({1, 0x7F00'0000'0000 + dice.below(30 * mib)});
    addresses.push_back({2, 0x6600'0000'0000 + dice.below(20 * mib)});
  }
  EXPECT_NEAR(data_footprint(addresses) / mib, 40, 6);
}

TEST(Footprint, CountsCodeThatNoSampleHit) {
  Dice dice;
  SampleCounts samples;
  for (int i = 0; i < 1000; ++i) samples[code_address(1, dice.below(512 * kib))].add({0.001, 1});
  EXPECT_NEAR(code_footprint(samples) / kib, 512, 130);
}

// Cycles for each of many loads from DRAM, whose address comes from the given register. Each loads register 0.
double cycles_per_miss(u8 base, double miss_scale) {
  Instruction load{
      .length = 3, .work = Work::move, .reads = {}, .writes = {}, .memory = {.base = base, .size = 8, .reads = true}};
  load.writes.add(0);
  Step step;
  step.data = Reach::beyond;
  const Trace trace{.id = {}, .sites = {{CodeAddress{}, load}}, .steps = std::vector<Step>(1200, step)};
  double cycles = 0;
  for (const Retirement& each : simulate(trace, core_model({}, {}),
                                         {.data_beyond = {{0, 0, 0, 1}}, .code_beyond = {}, .miss_scale = miss_scale}))
    cycles += each.gap;
  return cycles / 1200;
}

TEST(Pipeline, OverlapsIndependentMissesOnly) {
  const CoreModel core = core_model({}, {});
  EXPECT_NEAR(cycles_per_miss(0, 1), core.latency[Level::dram], 1);
  EXPECT_NEAR(cycles_per_miss(1, 1), core.latency[Level::dram] / static_cast<double>(core.misses_in_flight), 1);
  EXPECT_NEAR(cycles_per_miss(0, 0), core.latency[Level::l1], 0.1);
}

}  // namespace
}  // namespace whystall
