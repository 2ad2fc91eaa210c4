// perf's long option for each `Aggregation`, in its order.
#pragma once

#include <array>
#include <string_view>

namespace whystall {

inline constexpr std::array<std::string_view, 7> aggregation_options{"",        "no-aggr",    "per-thread", "per-core",
                                                                     "per-die", "per-socket", "per-node"};

}  // namespace whystall
