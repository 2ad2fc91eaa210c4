#include "os/affinity.hpp"

#include <sched.h>

#include <array>

namespace whystall {
namespace {

// One set holds 1,024 CPUs, and a kernel may be built for 8,192.
using Sets = std::array<cpu_set_t, 8>;

bool allow(const std::vector<int>& cpus) {
  Sets sets{};
  for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof sets, sets.data());
  return !cpus.empty() && ::sched_setaffinity(0, sizeof sets, sets.data()) == 0;
}

}  // namespace

std::vector<int> allowed_cpus() {
  Sets sets{};
  if (::sched_getaffinity(0, sizeof sets, sets.data()) != 0) return {0};
  std::vector<int> cpus;
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof sets, sets.data()));
  for (std::size_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets, sets.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

void leave_cpu(int cpu) {
  if (::sched_getcpu() != cpu) return;
  std::vector<int> others = allowed_cpus();
  std::erase(others, cpu);
  const Pinning elsewhere{others};
}

Pinning::Pinning(const std::vector<int>& cpus) : before_{cpus.empty() ? cpus : allowed_cpus()} {
  if (!allow(cpus)) before_.clear();
}

Pinning::~Pinning() { allow(before_); }

}  // namespace whystall
