#include <gtest/gtest.h>

#include "collect/sampling/maps.hpp"
#include "collect/sampling/perf_records.hpp"

namespace whystall {
namespace {

PerfRecord parse(u32 type, u16 mode, const std::vector<u64>& words) {
  return parse_record({type, mode, 0}, {reinterpret_cast<const u8*>(words.data()), words.size() * sizeof(u64)});
}

TEST(PerfRecords, ForkNamesParentAndChild) {
  const PerfRecord record = parse(PERF_RECORD_FORK, 0, {u64{10} << 32 | 20, u64{11} << 32 | 21, 5, 0, 99});
  const auto fork = std::get<Forked>(record.event.value_or(Event{}));
  EXPECT_EQ(fork.parent, (ThreadId{10, 11}));
  EXPECT_EQ(fork.child, (ThreadId{20, 21}));
  EXPECT_EQ(record.time_ns, 99U);
}

TEST(PerfRecords, LossesAreCounted) { EXPECT_EQ(parse(PERF_RECORD_LOST, 0, {1, 250, 0, 99}).lost, 250U); }

#if defined(__x86_64__)
TEST(PerfRecords, KernelSampleCarriesUserRegistersAndTheFilledStack) {
  std::vector<u64> words{0xFFFF'8000'0000'0000, u64{8} << 32 | 7, 99, PERF_SAMPLE_REGS_ABI_64};
  for (u64 i = 0; i < 18; ++i) words.push_back(100 + i);  // ax bx cx dx si di bp sp ip flags r8...
  words.insert(words.end(), {16, 1, 2, 8});
  const auto sample =
      std::get<Sample>(parse(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, words).event.value_or(Event{}));
  EXPECT_NE(sample.activity, Activity::user);
  EXPECT_EQ(sample.id, (ThreadId{7, 8}));
  EXPECT_EQ(sample.registers.ip, 108U);
  EXPECT_EQ(sample.registers.general[3], 101U);
  EXPECT_EQ(sample.registers.general[native_stack_pointer], 107U);
  EXPECT_EQ(sample.stack.size(), 8U);
  words.pop_back();
  EXPECT_FALSE(parse(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words).event);
}
#endif

TEST(Maps, KeepsExecutableEntriesWithTheirWholePath) {
  const std::vector<Mapping> mappings = parse_maps(
      "1000-2000 r--p 00000000 08:01 42 /data\n2000-3000 r-xp 00001000 08:01 42    /my dir/a (deleted)\n4000-5000 rwxp "
      "00000000 00:00 0 \n",
      7);
  ASSERT_EQ(mappings.size(), 2U);
  EXPECT_EQ(mappings[0].path, "/my dir/a (deleted)");
  EXPECT_EQ(mappings[0].offset, 0x1000U);
  EXPECT_EQ(mappings[0].inode, 42U);
  EXPECT_EQ(mappings[1].path, "");
}

}  // namespace
}  // namespace whystall
