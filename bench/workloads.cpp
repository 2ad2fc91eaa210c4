// workloads chain MILLIONS            so many million dependent multiplications
// workloads probe MILLIONS DISTANCE   random loads with work on each, prefetched DISTANCE ahead (0 for not at all)
// Each prints the seconds that its loop took.
// workloads gaps SECONDS              reads the clock all the time, and prints the longest time between two readings
// workloads serve SECONDS             a loopback server and its client; prints the 99th percentile of a request's time
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <utility>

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

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>{Clock::now() - start}.count(); }

double longest_gap(double seconds) {
  double longest = 0;
  const Clock::time_point start = Clock::now();
  for (double last = 0; last < seconds;) {
    u64 work = chain(20'000);  // a replay ends at the clock, so there must be enough work for a whole one
    twins::opaque(work);
    const double now = seconds_since(start);
    longest = std::max(longest, now - std::exchange(last, now));
  }
  return longest;
}

// Each request takes about 100 microseconds of work.
double serve(double seconds) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* any_address = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (listener < 0 || bind(listener, any_address, size) != 0 || listen(listener, 1) != 0 ||
      getsockname(listener, any_address, &size) != 0)
    return -1;
  const std::jthread server{[&] {
    const int connection = accept(listener, nullptr, nullptr);
    for (u64 word = 0;
         read(connection, &word, sizeof word) > 0 && (word = chain(word), write(connection, &word, sizeof word) > 0);) {
    }
  }};
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  std::vector<double> times;
  bool is_open = client >= 0 && connect(client, any_address, size) == 0;
  for (const Clock::time_point start = Clock::now(); is_open && seconds_since(start) < seconds;) {
    const Clock::time_point asked = Clock::now();
    u64 word = 50'000;
    is_open = write(client, &word, sizeof word) > 0 && read(client, &word, sizeof word) > 0;
    times.push_back(seconds_since(asked));
  }
  close(client);
  std::ranges::sort(times);
  return times.at(times.size() * 99 / 100);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  if (arguments.size() < 2) return 2;
  if (arguments[0] == "gaps" || arguments[0] == "serve") {
    std::cout << (arguments[0] == "gaps" ? longest_gap : serve)(std::stod(arguments[1])) << '\n';
    return 0;
  }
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
