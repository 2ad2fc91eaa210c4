#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "collect/sampling/hold.hpp"
#include "collect/sampling/tracing_policy.hpp"
#include "os/memory.hpp"
#include "os/procfs.hpp"

namespace whystall {
namespace {

class ChildProcess {
 public:
  explicit ChildProcess(void (*work)()) : pid_{::fork()} {
    while (pid_ == 0) work();
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] ThreadId id() const { return {pid_, pid_}; }
  [[nodiscard]] char state() const { return state_of(pid_, pid_); }

 private:
  pid_t pid_;
};

bool comes_true(const std::function<bool()>& condition) {
  for (const double deadline_s = now_s() + 30; now_s() < deadline_s; ::usleep(1000)) {
    if (condition()) return true;
  }
  return false;
}

#if defined(__x86_64__)
TEST(Hold, EndsByItselfIfItsOwnerIsStuck) {
  const ChildProcess child{[] { asm volatile(""); }};
  std::optional<Hold> hold;
  ASSERT_TRUE(comes_true([&] { return hold.emplace(child.id(), Hold::Way::interrupt).registers().has_value(); }));
  EXPECT_TRUE(comes_true([&] { return !hold->is_held() && child.state() == 'R'; }));
}
#endif

TEST(Hold, ByTheTimerLeavesAThreadInItsCall) {
  const ChildProcess child{[] {
    sigset_t none;
    sigemptyset(&none);
    ::_exit(::sigwaitinfo(&none, nullptr));  // any stop makes it fail with EINTR
  }};
  ASSERT_TRUE(comes_true([&] { return child.state() == 'S'; }));
  const std::string status = thread_file(child.id().process, child.id().thread, "status");
  const u64 switches = count_in(read_or_empty(status), "voluntary_ctxt_switches");
  Hold hold{child.id(), Hold::Way::timer};
  EXPECT_FALSE(hold.registers());
  hold.release();
  EXPECT_TRUE(comes_true([&] { return count_in(read_or_empty(status), "TracerPid") == 0; }));
  EXPECT_EQ(count_in(read_or_empty(status), "voluntary_ctxt_switches"), switches);
}

TEST(TracingPolicy, NeverHoldsAThreadThatItSawBlockTheTimersSignals) {
  const ThreadId self{::getpid(), ::gettid()};
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  TracingPolicy policy{true};
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  EXPECT_FALSE(policy.may_hold(self));
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  EXPECT_FALSE(policy.may_hold(self));
  EXPECT_TRUE(policy.spared().empty());  // it was refused for no other reason
}

TEST(ResidentMemory, StopsAtThePageThatIsNotThereAndLeavesItSo) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  auto* bytes = static_cast<u8*>(::mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::madvise(bytes, 2 * page, MADV_NOHUGEPAGE);
  bytes[page - 1] = 7;
  std::array<u8, 16> copy{};
  EXPECT_EQ(resident_memory_of(::getpid())(reinterpret_cast<u64>(bytes + page - 4), copy), 4U);
  EXPECT_EQ(copy[3], 7);
  std::array<u8, 2> is_resident{};
  ::mincore(bytes, 2 * page, is_resident.data());
  EXPECT_EQ(is_resident[1] & 1, 0);
  ::munmap(bytes, 2 * page);
}

}  // namespace
}  // namespace whystall
