#pragma once

#include <map>

#include "simulate/decoded.hpp"

namespace whystall {

// From a loop's first instruction to its last backward branch.
struct LoopRange {
  CodeAddress first{};
  CodeAddress last{};

  [[nodiscard]] bool holds(CodeAddress address) const { return first <= address && address <= last; }
  auto operator<=>(const LoopRange&) const = default;
};

// A backward branch makes a loop only if its target has already run in the same call.
std::vector<LoopRange> loops_in(const DecodedTrace& trace);

// Joins those that start alike or overlap without nesting, since they are ways round one loop. The result is sorted.
std::vector<LoopRange> joined_loops(std::vector<LoopRange> loops);

// Finds the innermost of some joined loops that holds an address.
class LoopNests {
 public:
  explicit LoopNests(const std::vector<LoopRange>& joined);
  // Its first instruction.
  [[nodiscard]] std::optional<CodeAddress> loop_of(CodeAddress address) const;

 private:
  std::map<CodeAddress, std::optional<CodeAddress>> innermost_;  // from each address at which that changes
};

}  // namespace whystall
