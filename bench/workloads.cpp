// workloads chain MILLIONS            so many million dependent multiplications
// workloads probe MILLIONS DISTANCE   random loads with work on each, prefetched DISTANCE ahead (0 for not at all)
// Each prints the seconds that its loop took.
#include <chrono>
#include <iostream>
#include <string>
#include <thread>

#include "twins/pairs.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using twins::u64;

[[gnu::noinline]] u64 chain(u64 count) {
  u64 x = 1;
  for (u64 i = 0; i < count; ++i) x = twins::churn(x, 1);
  return x;
}

[[gnu::noinline]] u64 probe(const std::vector<u64>& table, u64 count, u64 distance) {
  const auto slot = [&](u64 i) {
    return static_cast<std::size_t>(twins::churn(i * 0x9E3779B97F4A7C15, 1) >> 32) & (table.size() - 1);
  };
  u64 sum = 0;
  for (u64 i = 0; i < count; ++i) {
    if (distance > 0) __builtin_prefetch(&table[slot(i + distance)]);
    sum += twins::churn(table[slot(i)], 24);
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  if (arguments.size() < 2) return 2;
  const bool probes = arguments.size() == 3;
  const Clock::time_point launched = Clock::now();
  const std::vector<u64> table(probes ? 1 << 24 : 0, 1);
  if (probes)
    std::this_thread::sleep_until(launched + std::chrono::milliseconds{500});  // so that -D can skip the set-up
  const u64 count = std::stoull(arguments[1]) * 1'000'000;
  const Clock::time_point start = Clock::now();
  u64 result = probes ? probe(table, count, std::stoull(arguments[2])) : chain(count);
  twins::opaque(result);
  std::cout << std::chrono::duration<double>{Clock::now() - start}.count() << '\n';
}
