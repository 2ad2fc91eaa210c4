#include "collect/sampling/placement.hpp"

#include <gtest/gtest.h>

#include "collect/sampling/maps.hpp"
#include "collect/touch_log.hpp"
#include "support/traces.hpp"

namespace whystall {
namespace {

// Nodes need not be numbered in a row.
constexpr std::string_view two_numa_nodes =
    "/sys/devices/system/node/online\t0,2\n"
    "/sys/devices/system/node/node0/distance\t10 21\n/sys/devices/system/node/node0/cpulist\t0-3\n"
    "/sys/devices/system/node/node2/distance\t31 10\n/sys/devices/system/node/node2/cpulist\t4-7\n"
    "/sys/devices/system/cpu/cpu1/node0/cpulist\t0-3\n/sys/devices/system/cpu/cpu5/node2/cpulist\t4-7\n";

// The first instruction misses to node 0, the second hits, and the third misses to pages that the kernel cannot place.
ProgramData routes_on(std::string_view machine, int cpu) {
  const auto load = [](u64 start, Reach reach) {
    return LoopLine{{0x48, 0x8B, 0x07}, [=](u64 turn) { return start + 64 * turn; }, {.data = reach}};
  };
  PlacementMeter meter{*parse_machine_file("/proc/cpuinfo\t\n" + std::string{machine}),
                       [](pid_t /*thread*/, std::span<const u64> addresses) {
                         std::vector<int> nodes;
                         for (const u64 each : addresses) nodes.push_back(each < 3 * mib ? 0 : -ENOENT);
                         return nodes;
                       }};
  ProgramData data;
  meter.add_routes(
      trace_of_loop({load(mib, Reach::beyond), load(2 * mib, Reach::l1), load(3 * mib, Reach::beyond)}, 20), cpu, data);
  return data;
}

TEST(Placement, RoutesGoFromTheThreadsNodeToThePages) {
  using Routes = std::map<NodeRoute, u64>;
  using SiteRoutes = std::map<CodeAddress, Routes>;
  const ProgramData remote = routes_on(two_numa_nodes, 5);
  EXPECT_EQ(remote.routes, (SiteRoutes{{code_address(1, 0), {{{2, 0}, 20}}}}));
  EXPECT_EQ(remote.distances, (Routes{{{2, 0}, 31}}));
  EXPECT_EQ(routes_on(two_numa_nodes, 1).distances, (Routes{{{0, 0}, 10}}));
  EXPECT_TRUE(routes_on("/sys/devices/system/node/online\t0\n", 0).routes.empty());
}

TEST(Placement, OnlySharedMappingsHaveAFileInCommon) {
  const DataMappings found = parse_data_maps(
      "1000-2000 rw-p 00000000 08:01 42 /a b\n2000-3000 ---p 00000000 00:00 0\n3000-4000 rw-s 00001000 08:01 42 /a b\n"
      "4000-5000 r--s 00000000 08:01 42 /link\n5000-6000 rw-s 00000000 08:02 42 /other\n",
      9);
  ASSERT_EQ(found.size(), 4U);
  EXPECT_EQ(std::tuple(found[0].path, found[0].shared_file, found[1].offset), std::tuple("/a b", 0U, 0x1000U));
  EXPECT_TRUE(found[1].shared_file == found[2].shared_file && found[2].shared_file != found[3].shared_file);
  EXPECT_EQ(mapping_at(found, 9, 0x3FFF), &found[1]);
  EXPECT_EQ(mapping_at(found, 9, 0x2000), nullptr);
  EXPECT_EQ(mapping_at(found, 8, 0x1000), nullptr);
}

// Two threads, sampled each millisecond of their CPU time.
std::size_t touches_kept(double busy_cpus, u64 stride, int samples) {
  TouchLog log;
  for (int i = 0; i < samples; ++i) {
    log.note_time(0.001 * i / busy_cpus, 0.001);
    log.add({{1, 1 + i % 2}, 0, {}, stride * static_cast<u64>(i), 8, true});
  }
  return log.finish().size();
}

TEST(TouchLog, KeepsOnlyBusyLinesOfParallelThreadsAndStaysBounded) {
  EXPECT_EQ(touches_kept(2, 0, 1000), 1000U);
  EXPECT_EQ(touches_kept(1, 0, 1000), 0U);
  EXPECT_EQ(touches_kept(2, 64, 1000), 0U);
  EXPECT_NEAR(static_cast<double>(touches_kept(2, 0, 20'000)), 3500, 600);
}

}  // namespace
}  // namespace whystall
