// Where the data of a trace lies: in which mappings, and on which NUMA nodes.
#pragma once

#include "machine/system_files.hpp"
#include "model/profile.hpp"

namespace whystall {

// The node of each address's page; negative where that is not known.
using NodesOfPages = std::function<std::vector<int>(pid_t thread, std::span<const u64> addresses)>;

class PlacementMeter {
 public:
  PlacementMeter(SystemFiles files, NodesOfPages nodes_of);

  void add_mappings(ThreadId id, double now, DataMappings& kept);
  // `cpu` is where the trace's thread runs.
  void add_routes(const Trace& trace, int cpu, ProgramData& data);

 private:
  const std::map<NodeRoute, u64>& distances();

  SystemFiles files_;
  NodesOfPages nodes_of_;
  std::optional<std::map<NodeRoute, u64>> distances_;
  double maps_due_s_ = 0;
};

}  // namespace whystall
