#pragma once

#include "result/result.hpp"

namespace whystall {

// Below these, a share's margin is too wide to name a cause.
constexpr u64 fewest_samples = 100;
constexpr u64 fewest_part_samples = 20;
// A shorter run is mostly start-up, and the kernel splits its CPU time by only a few ticks.
constexpr double shortest_judged_s = 0.08;

// Waiting and kernel time come first where they dominate; then the largest stall, if it is worth removing.
// Between system calls that come thick and fast, ptrace never catches a thread in user mode: `only_seen_in_kernel`.
Verdict judge(const Times& times, const std::vector<Node>& breakdown, const std::vector<Reason>& reasons,
              double shortest_s, bool only_seen_in_kernel = false);

// Whether `kernel` or `waiting` takes enough time to be shown in detail.
bool is_notable(const Times& times, Cause cause);

}  // namespace whystall
