#include "tools/workloads/cache_levels.hpp"

#include <gmock/gmock.h>

namespace whystall {
namespace {

std::vector<std::pair<std::string, u64>> levels_of(const std::vector<std::pair<u64, double>>& steps,
                                                   const CacheSizes& listed) {
  std::vector<MemoryProfile::Latency> curve;
  for (u64 bytes = 4 * kib; bytes <= 256 * mib; bytes *= 2) {
    for (const u64 size : {bytes, bytes * 3 / 2})
      curve.push_back(
          {size, std::ranges::find_if(steps, [&](const auto& step) { return size <= step.first; })->second});
  }
  std::vector<std::pair<std::string, u64>> found;
  for (const MemoryProfile::CacheLevel& level : find_levels(curve, listed)) found.emplace_back(level.name, level.bytes);
  return found;
}

using testing::ElementsAre;
using testing::Pair;
constexpr u64 all = ~u64{0};

TEST(CacheLevels, AGuestGetsLessOfL3ThanIsListed) {
  EXPECT_THAT(
      levels_of({{32 * kib, 1.2}, {512 * kib, 4}, {4 * mib, 17}, {all, 120}}, {0, 32 * kib, 512 * kib, 32 * mib}),
      ElementsAre(Pair("L1", 32 * kib), Pair("L2", 512 * kib), Pair("L3", 4 * mib), Pair("DRAM", 0)));
}

TEST(CacheLevels, ABoardListsNone) {
  EXPECT_THAT(levels_of({{32 * kib, 2.7}, {mib, 14}, {all, 150}}, {}),
              ElementsAre(Pair("L1", 32 * kib), Pair("L2", mib), Pair("DRAM", 0)));
}

TEST(CacheLevels, TheDistanceCoversTheLatencyUntilTheMissesRunOut) {
  EXPECT_EQ(prefetch_for(30, 100, 10).distance, 4U);
  EXPECT_EQ(prefetch_for(30, 100, 10).floor_ns, std::nullopt);
  EXPECT_EQ(prefetch_for(1, 100, 10).distance, 10U);
  EXPECT_EQ(prefetch_for(1, 100, 10).floor_ns, 10);
}

}  // namespace
}  // namespace whystall
