#pragma once

#include <optional>

namespace whystall {

// The time that one core takes to get a cache line that another has just written.
// Nothing if the two threads seldom ran at the same time.
std::optional<double> line_transfer_ns(int cpu, int other_cpu, double seconds);

}  // namespace whystall
