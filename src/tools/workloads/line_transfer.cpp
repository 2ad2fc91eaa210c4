#include "tools/workloads/line_transfer.hpp"

#include <array>
#include <atomic>
#include <memory>
#include <thread>
#include <utility>

#include "base/clock.hpp"
#include "base/numbers.hpp"
#include "base/statistics.hpp"
#include "os/affinity.hpp"

namespace whystall {
namespace {

constexpr u32 trips_per_round = 64;
constexpr u32 rally_over = ~u32{0};
constexpr std::size_t fewest_rounds = 8;

// Lines are fetched in pairs, and each has its own way through the mesh, so the rounds take turns among several.
struct alignas(256) Ball {
  std::atomic<u32> hits{0};
};
using Balls = std::array<Ball, 16>;

// A failed exchange takes the line too, so each turn costs one move. False if it gave up waiting.
bool hit(std::atomic<u32>& hits, u32 awaited, auto gives_up) {
  for (u32 tries = 1;; ++tries) {
    u32 seen = awaited;
    if (hits.compare_exchange_strong(seen, awaited ^ 1, std::memory_order_relaxed)) return true;
    if (seen == rally_over || (tries % 16384 == 0 && gives_up())) return false;
  }
}

bool play_round(Balls& balls, std::size_t round, u32 side, auto gives_up) {
  for (u32 trip = 0; trip < trips_per_round; ++trip) {
    if (!hit(balls.at(round % balls.size()).hits, side, gives_up)) return false;
  }
  return true;
}

}  // namespace

std::optional<double> line_transfer_ns(int cpu, int other_cpu, double seconds) {
  const auto balls = std::make_unique<Balls>();
  std::thread partner{[&] {
    const Pinning there{{other_cpu}};
    for (std::size_t round = 0; play_round(*balls, round, 1, [] { return false; });) ++round;
  }};
  std::vector<double> rounds_ns;
  {
    const Pinning here{{cpu}};
    const double end_s = now_s() + seconds;
    double start_s = now_s();
    while (start_s < end_s && play_round(*balls, rounds_ns.size(), 0, [&] { return now_s() > end_s; })) {
      const double now = now_s();
      rounds_ns.push_back((now - std::exchange(start_s, now)) * 1e9 / (2 * trips_per_round));
    }
  }
  for (Ball& ball : *balls) ball.hits = rally_over;
  partner.join();
  return rounds_ns.size() >= fewest_rounds ? std::optional{median(rounds_ns)} : std::nullopt;
}

}  // namespace whystall
