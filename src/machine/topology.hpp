#pragma once

#include "machine/system_files.hpp"
#include "model/count.hpp"

namespace whystall {

// A CPU, core, die, socket or node.
struct Scope {
  std::array<int, 3> numbers{};
  std::string label;  // as perf writes it: CPU3, S0-D0-C1, N0

  auto operator<=>(const Scope&) const = default;
};

// The whole has no label.
Scope scope_of(const SystemFiles& files, int cpu, Aggregation aggregation);
// Its CPUs in the order that spreads threads best: one of each core, and then their siblings.
std::vector<int> cores_first(const SystemFiles& files, std::vector<int> cpus);
// The CPUs that share a core with any of these, themselves included.
std::vector<int> with_siblings(const SystemFiles& files, const std::vector<int>& cpus, const std::vector<int>& online);

}  // namespace whystall
