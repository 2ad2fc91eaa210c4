#include "os/affinity.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include "base/files.hpp"
#include "os/procfs.hpp"

namespace whystall {
namespace {

TEST(Affinity, LeavingACpuKeepsTheAffinity) {
  const std::vector<int> before = allowed_cpus();
  leave_cpu(::sched_getcpu());
  EXPECT_EQ(allowed_cpus(), before);
}

TEST(Affinity, APinnedThreadStaysWhereItsStatSays) {
  const int last = allowed_cpus().back();
  const Pinning pinning{{last}};
  leave_cpu(last);
  EXPECT_EQ(allowed_cpus(), std::vector{last});
  EXPECT_EQ(parse_stat(read_or_empty("/proc/thread-self/stat")).value_or(TaskStatus{}).cpu, last);
}

}  // namespace
}  // namespace whystall
