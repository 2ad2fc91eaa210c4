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

// Answers each odd number with the next one.
void return_balls(Balls& balls) {
  for (std::size_t round = 0;; ++round) {
    std::atomic<u32>& hits = balls.at(round % balls.size()).hits;
    for (u32 trip = 0; trip < trips_per_round; ++trip) {
      u32 seen = 0;
      while ((seen = hits.load(std::memory_order_relaxed)) % 2 == 0) {
      }
      if (seen == rally_over) return;
      if (!hits.compare_exchange_strong(seen, seen + 1, std::memory_order_relaxed)) return;
    }
  }
}

// False if the time ran out.
bool serve_round(std::atomic<u32>& hits, double end_s) {
  for (u32 trip = 0; trip < trips_per_round; ++trip) {
    const u32 served = hits.fetch_add(1, std::memory_order_relaxed) + 1;
    for (u32 tries = 1; hits.load(std::memory_order_relaxed) == served; ++tries) {
      if (tries % 65536 == 0 && now_s() > end_s) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<double> line_transfer_ns(int cpu, int other_cpu, double seconds) {
  const auto balls = std::make_unique<Balls>();
  std::thread partner{[&] {
    const Pinning there{{other_cpu}};
    return_balls(*balls);
  }};
  std::vector<double> rounds_ns;
  {
    const Pinning here{{cpu}};
    const double end_s = now_s() + seconds;
    double start_s = now_s();
    while (start_s < end_s && serve_round(balls->at(rounds_ns.size() % balls->size()).hits, end_s)) {
      const double now = now_s();
      rounds_ns.push_back((now - std::exchange(start_s, now)) * 1e9 / (2 * trips_per_round));
    }
  }
  for (Ball& ball : *balls) ball.hits = rally_over;
  partner.join();
  return rounds_ns.size() >= fewest_rounds ? std::optional{median(rounds_ns)} : std::nullopt;
}

}  // namespace whystall
