#include "collect/sampling/placement.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "base/text.hpp"
#include "collect/sampling/maps.hpp"
#include "machine/topology.hpp"
#include "os/procfs.hpp"

namespace whystall {
namespace {

constexpr std::size_t most_mappings = 4096;
constexpr std::size_t most_routed_sites = 4096;
constexpr std::size_t pages_asked_about = 64;
constexpr double seconds_per_mapping = 100e-6;  // a hundred times what reading one takes

}  // namespace

PlacementMeter::PlacementMeter(SystemFiles files, NodesOfPages nodes_of)
    : files_{std::move(files)}, nodes_of_{std::move(nodes_of)} {}

// A mapping that has gone is kept until another takes its place.
void PlacementMeter::add_mappings(ThreadId id, double now, DataMappings& kept) {
  if (now < maps_due_s_) return;
  DataMappings current = parse_data_maps(files_.read(process_file(id.thread, "maps")), id.process);
  maps_due_s_ = now + seconds_per_mapping * static_cast<double>(current.size());
  std::erase_if(kept, [&](const DataMapping& old) {
    const auto next = std::ranges::upper_bound(current, old.start, {}, &DataMapping::end);
    return old.process == id.process && next != current.end() && next->start < old.end;
  });
  append(kept, std::move(current));
  if (kept.size() > most_mappings) {
    std::ranges::stable_sort(kept, std::greater{}, [](const DataMapping& each) {
      return std::pair{each.shared_file != 0, each.end - each.start};
    });
    kept.resize(most_mappings);
  }
  std::ranges::sort(kept, {}, [](const DataMapping& each) { return std::pair{each.process, each.start}; });
}

// Empty for a single node.
const std::map<NodeRoute, u64>& PlacementMeter::distances() {
  if (distances_) return *distances_;
  std::map<NodeRoute, u64>& found = distances_.emplace();
  const std::vector<int> nodes =
      parse_number_list(files_.value("/sys/devices/system/node/online")).value_or(std::vector<int>{});
  for (const int from : nodes.size() > 1 ? nodes : std::vector<int>{}) {
    const std::string text = files_.value(fmt::format("/sys/devices/system/node/node{}/distance", from));
    const std::vector<std::string_view> row = words(text);
    for (std::size_t to = 0; to < nodes.size(); ++to)
      found[{from, nodes[to]}] = to < row.size() ? parse_integer(row[to]).value_or(0) : 0;
  }
  return found;
}

void PlacementMeter::add_routes(const Trace& trace, int cpu, ProgramData& data) {
  if (distances().empty()) return;
  Reservoir<std::pair<CodeAddress, u64>, pages_asked_about> misses;
  auto address = trace.addresses.begin();
  for (const Step& step : trace.steps) {
    if (step.has_address && step.data == Reach::beyond) misses.add({trace.sites[step.site].address, *address});
    address += step.has_address ? 1 : 0;
  }
  std::vector<u64> addresses;
  for (const auto& [site, missed] : misses.items()) addresses.push_back(missed);
  const std::vector<int> nodes = nodes_of_(trace.id.thread, addresses);
  const int own = scope_of(files_, cpu, Aggregation::node).numbers[0];
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const CodeAddress site = misses.items()[i].first;
    const auto distance = distances().find({own, nodes[i]});
    if (distance == distances().end() || (data.routes.size() >= most_routed_sites && !data.routes.contains(site)))
      continue;
    ++data.routes[site][distance->first];
    data.distances.insert(*distance);
  }
}

}  // namespace whystall
