#include "measure/profile.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "measure/run_clock.hpp"

namespace whystall {
namespace {

RC_GTEST_PROP(AddressSpace, AgreesWithAPageTable, ()) {
  AddressSpace space;
  std::array<std::optional<CodeAddress>, 64> table;
  for (std::size_t module = 1; module < 10; ++module) {
    const auto start = *rc::gen::inRange<std::size_t>(0, 63);
    const auto end = *rc::gen::inRange<std::size_t>(start + 1, 64);
    space.map({start, end, code_address(module, 1000)});
    for (std::size_t ip = start; ip < end; ++ip) table.at(ip) = code_address(module, 1000 + ip - start);
  }
  for (std::size_t ip = 0; ip < table.size(); ++ip) {
    RC_ASSERT(space.locate(ip) == table.at(ip).value_or(code_address(0, ip)));
    RC_ASSERT(!table.at(ip) || space.ip_of(space.locate(ip)) == u64{ip});
  }
}

TEST(Profile, AChildKeepsItsParentsCodeUntilItExecs) {
  Profile profile{{}};
  profile.add(Mapping{1, 0x1000, 0x2000, 0x500, 7, "/first"});
  profile.add(Forked{{1, 1}, {2, 2}});
  profile.add(Mapping{1, 0x1000, 0x2000, 0, 8, "/second"});
  EXPECT_EQ(profile.space_of(2)->locate(0x1010), code_address(1, 0x510));
  EXPECT_EQ(profile.space_of(1)->locate(0x1010), code_address(2, 0x10));
  profile.add(Renamed{{2, 2}, "other", true});
  EXPECT_EQ(module_of(profile.space_of(2)->locate(0x1010)), 0U);
}

TEST(Profile, StaysBoundedAndLosesNoTime) {
  Profile profile{{.interval_s = 0.01, .per_thread = true}};
  for (int i = 0; i < 20'000; ++i) {
    Sample sample;
    sample.id = {1, i};
    sample.seconds = 1;
    profile.add(sample, 0.01 * i);
    profile.add(Trace{.id = {}, .weight_s = 1, .sites = {}, .steps = {}});
  }
  const auto sum = [](const auto& items, auto amount) {
    double all = 0;
    for (const auto& item : items) all += amount(item);
    return all;
  };
  const auto seconds = [](const auto& entry) { return entry.second.seconds.sum(); };
  EXPECT_LE(std::max({profile.intervals.size(), profile.threads.size(), 20 * profile.evidence.traces.size()}), 2001U);
  EXPECT_EQ(sum(profile.intervals, seconds), 20'000);
  EXPECT_EQ(sum(profile.threads, seconds), 20'000);
  EXPECT_EQ(sum(profile.evidence.traces, [](const Trace& trace) { return trace.weight_s; }), 20'000);
}

TEST(WaitingTime, CountsNeitherOurPausesNorParallelWorkAgainstIt) {
  EXPECT_DOUBLE_EQ(waiting_time({.elapsed_s = 10, .user_s = 6, .paused_s = 1}, 0), 3);
  EXPECT_DOUBLE_EQ(waiting_time({.elapsed_s = 10, .user_s = 16}, 8), 8);
}

}  // namespace
}  // namespace whystall
