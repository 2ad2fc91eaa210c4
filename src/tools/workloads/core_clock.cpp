#include "tools/workloads/core_clock.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"

namespace whystall {
namespace {

// The operand is a register, since some cores add constants in no time. The barriers keep each addition.
template <std::size_t... Steps>
void add_in_turn(unsigned& sum, unsigned step, std::index_sequence<Steps...> /*steps*/) {
  const auto add = [&](std::size_t /*number*/) {
    sum += step;
    asm volatile("" : "+r"(sum), "+r"(step));
  };
  (add(Steps), ...);
}

}  // namespace

double measure_core_hz() {
  constexpr std::size_t chain = 32;
  constexpr int rounds = 16'000;
  double best_hz = 0;
  // The fastest try was disturbed least.
  for (int attempt = 0; attempt < 24; ++attempt) {
    unsigned sum = 0;
    const double start_s = now_s();
    for (int round = 0; round < rounds; ++round)
      add_in_turn(sum, static_cast<unsigned>(round), std::make_index_sequence<chain>{});
    best_hz = std::max(best_hz, double{chain} * rounds / std::max(now_s() - start_s, 1e-6));
  }
  return best_hz;
}

}  // namespace whystall
