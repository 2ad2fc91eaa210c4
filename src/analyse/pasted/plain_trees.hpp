// The trees that need no knowledge of the CPU.
#pragma once

#include <span>

#include "model/perf_output.hpp"

namespace whystall {

// From the kernel's topdown-* events, without the vendor's corrections.
std::vector<Node> slots_tree(std::span<const Count> rows);
// From the rows whose roles are cycles and stalled cycles.
std::vector<Node> stall_tree(std::span<const Count> rows);
// From the figures of that PMU that perf printed. Those of several intervals or CPUs are averaged.
std::vector<Node> printed_tree(std::span<const PrintedMetric> metrics, std::string_view pmu);
// The same for Frontend_Bound, tma_frontend_bound and "frontend bound".
std::string node_key(std::string_view name);
bool has_all_roots(const std::vector<Node>& tree);

}  // namespace whystall
