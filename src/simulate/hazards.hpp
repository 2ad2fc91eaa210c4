// What slows an access beyond its cache level, as far as the addresses of a trace show it.
#pragma once

#include "isa/instruction.hpp"
#include "model/trace.hpp"

namespace whystall {

enum class Hazard : u8 {
  none,
  split,         // it crosses a cache line
  page_split,    // and a page
  unforwarded,   // a load that needs more than a recent store wrote
  aliased,       // a load at the same offset in its page as a recent store to another
  set_conflict,  // one of a run of misses in one set of L1
  denormal       // from the replay, not from an address
};

constexpr std::array<std::string_view, 7> names_of(Hazard /*any*/) {
  return {"", "split-access", "split-page", "store-forwarding", "aliasing", "set-conflict", "denormals"};
}

struct StepHazard {
  Hazard kind = Hazard::none;
  bool misses_tlb = false;  // the first level, if its page is a small one
  u16 store_distance = 0;   // steps back to the store that it is unforwarded from, or aliased with
};

// One for each step. `instructions` are by site.
std::vector<StepHazard> hazards_in(const Trace& trace, const std::vector<Instruction>& instructions);

}  // namespace whystall
