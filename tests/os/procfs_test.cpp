#include "os/procfs.hpp"

#include <gtest/gtest.h>

#include <csignal>

namespace whystall {
namespace {

TEST(Procfs, StatSurvivesParenthesesInTheName) {
  const TaskStatus status =
      parse_stat("7 (a) R (b) S 3 7 7 0 -1 4194368 10 0 2 0 150 50 100 0 20 0 1 0 5 6 7 8 9 10 11 12\n")
          .value_or(TaskStatus{});
  EXPECT_EQ(status.name, "a) R (b");
  EXPECT_EQ(status.state, 'S');
  EXPECT_EQ(status.parent, 3);
  EXPECT_TRUE(status.forked_without_exec);
  EXPECT_EQ(status.faults, 12U);
  EXPECT_EQ(status.user_s, 1.5);
  EXPECT_EQ(status.reaped_user_s, 1.0);
  EXPECT_FALSE(parse_stat("7 (cut) R 3"));
}

TEST(Procfs, BlockedCalls) {
  const BlockedCall call = parse_syscall("230 0x0 0x0 0x1 0x2 0x0 0x0 0x7ffc10 0x7f00aa\n").value_or(BlockedCall{});
  EXPECT_EQ(call.number, 230);
  EXPECT_EQ(call.stack_pointer, 0x7ffc10U);
  EXPECT_EQ(call.ip, 0x7f00aaU);
  EXPECT_EQ(parse_syscall("-1 0x10 0x20").value_or(call).number, std::nullopt);
  EXPECT_FALSE(parse_syscall("running\n"));
}

TEST(Procfs, SignalMasks) {
  EXPECT_FALSE(blocks_or_ignores("SigBlk:\t0000000000000020\nSigIgn:\t0000000000000008\n", SIGTRAP));
  EXPECT_TRUE(blocks_or_ignores("SigBlk:\t0000000000000010\nSigIgn:\t0000000000000000\n", SIGTRAP));
  EXPECT_TRUE(blocks_or_ignores("SigBlk:\t0000000000000000\nSigIgn:\t0000000000000010\n", SIGTRAP));
  EXPECT_TRUE(blocks_or_ignores("", SIGTRAP));
}

}  // namespace
}  // namespace whystall
