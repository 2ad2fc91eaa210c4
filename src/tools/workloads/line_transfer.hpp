#pragma once

#include <optional>

namespace whystall {

// The time that one core takes to get a cache line that another has just written.
// Nothing if the two threads seldom ran at the same time.
std::optional<double> line_transfer_ns(int cpu, int other_cpu, double seconds);

// A faster move never left the core. A guest cannot see which of its CPUs are SMT siblings, and that can change.
constexpr double least_transfer_ns = 14;

}  // namespace whystall
