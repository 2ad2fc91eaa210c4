// Work whose counts and causes are known beforehand.
#pragma once

#include <functional>

#include "model/result.hpp"

namespace whystall {

// Each turn is two instructions, of which one is a branch. False where that is not known for this architecture.
bool count_down(std::size_t turns);
// Each turn takes `cycles_per_turn`, on any core.
constexpr int cycles_per_turn = 128;
bool add_in_chain(std::size_t turns);
// Each turn has one branch, which is random or always the same.
void toss_coins(std::size_t turns, bool is_random);

// One job done twice: the hard way waits for a cause, and the easy way does not.
struct Twin {
  std::string_view name;
  Cause cause;
  // A job takes about a millisecond. `large` is a size that the caches cannot hold.
  std::function<void()> (*make)(bool is_hard, std::size_t large);
};

std::span<const Twin> twins();
// The share of the hard way's time that the easy way saves.
double true_percent(const Twin& twin, std::size_t large, double seconds);

}  // namespace whystall
