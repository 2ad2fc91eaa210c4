// A structure lies on another NUMA node than the threads that use it.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {
namespace {

constexpr double fewest_routes = 24;
constexpr double least_remote_share = 0.3;
// If less is on one node, the data is spread on purpose, unless nearly every access is remote.
constexpr double lopsided_share = 0.8;

// What a miss costs, against one on the thread's own node. A measurement by `whystall memory` beats the firmware's
// figure.
double cost_of(const Examination& run, NodeRoute route) {
  const auto measured_ns = [&](int memory) {
    for (const MemoryProfile::Route& each :
         run.recording.memory ? std::span{run.recording.memory->numa} : std::span<const MemoryProfile::Route>{}) {
      if (each.cpu_node == route.thread && each.memory_node == memory) return each.ns.value_or(0);
    }
    return 0.0;
  };
  constexpr double local_distance = 10;
  const auto listed = run.profile.data.distances.find(route);
  double cost = share(measured_ns(route.memory), measured_ns(route.thread));
  if (cost <= 0 && listed != run.profile.data.distances.end()) cost = share(listed->second, local_distance);
  return std::clamp(cost, 1.0, 20.0);
}

std::optional<Candidate> examine_placement(const Examination& run, const Structure& structure) {
  std::map<int, double> homes;
  std::map<int, double> remote_users;
  double all = 0;
  double remote = 0;
  double cost = 0;
  double dram_s = 0;
  for (const SiteUse* site : structure.sites) {
    dram_s += site->levels[Level::dram] * run.time.user_s;
    const auto routes = run.profile.data.routes.find(site->address);
    if (routes == run.profile.data.routes.end()) continue;
    for (const auto& [route, misses] : routes->second) {
      const auto count = static_cast<double>(misses);
      all += count;
      homes[route.memory] += count;
      cost += count * (route.thread == route.memory ? 1 : cost_of(run, route));
      if (route.thread == route.memory) continue;
      remote += count;
      remote_users[route.thread] += count;
    }
  }
  if (all < fewest_routes || remote < least_remote_share * all) return std::nullopt;
  const int home = heaviest(homes);
  const bool has_one_home = homes[home] >= lopsided_share * all;
  if (!has_one_home && remote < lopsided_share * all) return std::nullopt;
  const CodeAddress place = structure.sites.front()->address;
  Candidate found{.mechanism = "remote-memory",
                  .variant = !has_one_home                                                  ? "crossed"
                             : remote_users[heaviest(remote_users)] >= lopsided_share * all ? "elsewhere"
                                                                                            : "one-node",
                  .cause = Cause::memory,
                  .place = run.paths.line_to_edit(place),
                  .evidence = {{"remote_percent", 100 * remote / all},
                               {"memory_node", home},
                               {"thread_node", heaviest(remote_users)},
                               {"remote_cost", 1 + (cost - all) / remote}},
                  .saving = saving_of(dram_s * (1 - all / cost), 0.3, 0.85, 1.2),
                  .seconds = structure.stall_share * run.time.user_s,
                  .subject = hex(static_cast<u64>(place)),
                  .data = run.structures.use_of(structure, place, structure.addresses())};
  return found;
}

}  // namespace

Candidates remote_memory(const Examination& run) {
  Candidates found;
  if (run.profile.data.routes.empty()) return found;
  for (const Structure& structure : run.structures.all()) {
    if (std::optional<Candidate> each = examine_placement(run, structure)) found.push_back(std::move(*each));
  }
  return found;
}

}  // namespace whystall
