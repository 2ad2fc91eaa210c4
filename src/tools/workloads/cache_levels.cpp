#include "tools/workloads/cache_levels.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/statistics.hpp"

namespace whystall {
namespace {

using Curve = std::vector<MemoryProfile::Latency>;

// TLB misses and a guest's page tables tilt a plateau, but by less than one level differs from the next.
constexpr double flat = 1.17;
constexpr double distinct = 1.8;

struct Plateau {
  u64 first_bytes = 0;
  std::vector<double> times;
};

std::vector<Plateau> plateaus_of(const Curve& curve) {
  std::vector<Plateau> found;
  for (std::size_t i = 0; i + 1 < curve.size(); ++i) {
    if (curve[i + 1].ns > flat * curve[i].ns || curve[i].ns > flat * curve[i + 1].ns) continue;
    if (found.empty() || curve[i].ns > distinct * median(found.back().times))
      found.push_back({curve[i].bytes, {curve[i].ns}});
    found.back().times.push_back(curve[i + 1].ns);
  }
  // A step of two sizes between others is a mixture.
  const auto is_short = [](const Plateau& plateau) { return plateau.times.size() < 3; };
  if (found.size() > 2) found.erase(std::remove_if(found.begin() + 1, found.end() - 1, is_short), found.end() - 1);
  if (!curve.empty() && (found.empty() || curve.back().ns > distinct * median(found.back().times)))
    found.push_back({curve.back().bytes, {curve.back().ns}});
  return found;
}

}  // namespace

std::vector<MemoryProfile::CacheLevel> find_levels(const Curve& curve, const CacheSizes& caches) {
  const std::vector<Plateau> plateaus = plateaus_of(curve);
  const std::array<u64, 3> listed{caches.l1_bytes, caches.l2_bytes, caches.l3_bytes};
  const u64 largest = std::max({caches.l1_bytes, caches.l2_bytes, caches.l3_bytes});
  std::vector<MemoryProfile::CacheLevel> levels;
  std::size_t number = 0;
  for (std::size_t i = 0; i < plateaus.size(); ++i, ++number) {
    const bool is_last = i + 1 == plateaus.size();
    if (is_last && curve.back().bytes >= (largest > 0 ? 2 * largest : 128 * mib)) {
      levels.push_back({"DRAM", 0, curve.back().ns, 0});
      break;
    }
    while (number + 1 < listed.size() && listed.at(number) > 0 && listed.at(number + 1) > 0 &&
           plateaus[i].first_bytes > listed.at(number))
      ++number;
    const double ns = median(plateaus[i].times);
    // Past the listed caches, too short a curve cannot tell DRAM from a further one.
    const bool is_beyond = is_last && largest > 0 && (number >= listed.size() || listed.at(number) == 0);
    MemoryProfile::CacheLevel level{is_beyond ? fmt::format("past L{}", number) : fmt::format("L{}", number + 1), 0, ns,
                                    number < listed.size() ? listed.at(number) : 0};
    // It serves a size until the time is a third of the way to the next level's.
    const double limit_ns = is_last ? HUGE_VAL : ns + (median(plateaus[i + 1].times) - ns) / 3;
    for (const MemoryProfile::Latency& point : curve) level.bytes = point.ns <= limit_ns ? point.bytes : level.bytes;
    levels.push_back(std::move(level));
  }
  return levels;
}

MemoryProfile::Prefetch prefetch_for(double loop_ns, double latency_ns, std::optional<double> misses_in_flight) {
  const double floor_ns = misses_in_flight ? latency_ns / *misses_in_flight : 0;
  return {loop_ns, static_cast<u64>(std::ceil(latency_ns / std::max(loop_ns, floor_ns))),
          floor_ns > loop_ns ? std::optional{floor_ns} : std::nullopt};
}

}  // namespace whystall
