// The values that go round a loop, and how long each takes to do so.
#pragma once

#include "analyse/scopes.hpp"

namespace whystall {

// The longest path of dependent instructions.
struct DependencyChain {
  double cycles = 0;                 // for an iteration
  std::vector<CodeAddress> sites{};  // of one iteration, in order, without copies between registers
};

struct Recurrence {
  enum class Kind : u8 {
    counter,         // an index or a pointer that only steps on
    reduction,       // a sum or product that nothing else in the loop reads, so its terms can be regrouped
    through_memory,  // it is stored, and loaded again
    through_loads,   // it is the address of the next load
    other
  };

  Kind kind = Kind::other;
  std::set<CodeAddress> sites;
  DependencyChain chain;
  std::pair<CodeAddress, u8> link{};  // an instruction, and the register by which it gets the value
};

// The slowest first. Nothing unless the scope is an innermost loop of at most 256 instructions.
std::optional<std::vector<Recurrence>> recurrences_in(const CodeScope& scope, const CoreModel& core);

// Among all the scope's instructions, if every load hit. It has no cycles unless it lasts for several iterations.
DependencyChain longest_chain(const CodeScope& scope, const CoreModel& core);

}  // namespace whystall
