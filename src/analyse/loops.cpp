#include "analyse/loops.hpp"

#include <algorithm>
#include <set>

namespace whystall {

std::vector<LoopRange> loops_in(const DecodedTrace& trace) {
  std::set<LoopRange> loops;
  std::vector<std::size_t> calls{1};  // each is numbered by its first step, from 1
  std::vector<std::size_t> last_call(trace.sites.size());
  for (std::size_t i = 0; i + 1 < trace.steps.size(); ++i) {
    const auto& [address, instruction] = trace.sites[trace.steps[i].site];
    const u16 next = trace.steps[i + 1].site;
    last_call[trace.steps[i].site] = calls.back();
    if (instruction.flow == Flow::ret) calls.pop_back();
    if (instruction.is_call() || calls.empty()) calls.push_back(i + 2);
    const bool goes_back =
        trace.steps[i].taken && instruction.target <= 0 && trace.sites[next].address == address + instruction.target;
    if (goes_back && last_call[next] == calls.back()) loops.insert({trace.sites[next].address, address});
  }
  return {loops.begin(), loops.end()};
}

std::vector<LoopRange> joined_loops(std::vector<LoopRange> loops) {
  std::ranges::sort(loops);
  std::vector<LoopRange> joined;
  std::vector<std::size_t> open;  // those around the one at hand, the outermost first
  for (const LoopRange& loop : loops) {
    while (!open.empty() && joined[open.back()].last < loop.first) open.pop_back();
    if (open.empty() || (joined[open.back()].first < loop.first && loop.last <= joined[open.back()].last)) {
      open.push_back(joined.size());
      joined.push_back(loop);
    }
    for (const std::size_t around : open) joined[around].last = std::max(joined[around].last, loop.last);
  }
  return joined;
}

LoopNests::LoopNests(const std::vector<LoopRange>& joined) {
  for (const LoopRange& loop : joined) {
    innermost_.insert_or_assign(loop.last + 1, loop_of(loop.last + 1));
    innermost_[loop.first] = loop.first;
  }
}

std::optional<CodeAddress> LoopNests::loop_of(CodeAddress address) const {
  const auto after = innermost_.upper_bound(address);
  return after == innermost_.begin() ? std::nullopt : std::prev(after)->second;
}

}  // namespace whystall
