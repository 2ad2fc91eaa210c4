// Registers and variables that grow steadily during a replay, such as loop counters. Reading one in the real thread
// later says how many instructions that has run since.
#pragma once

#include <optional>

#include "replay/shadow_memory.hpp"

namespace whystall {

struct Checkpoint {
  std::size_t step = 0;
  Registers registers;
};

struct Odometer {
  u64 place = 0;         // a register's number, or the address of a variable's 4 bytes
  double per_step = 0;   // negative if it counts down
  double roughness = 0;  // its largest distance from a straight line, as a share of its whole change
};

// The smoothest first.
std::vector<Odometer> register_odometers(std::span<const Checkpoint> checkpoints);
std::vector<Odometer> variable_odometers(std::span<const WordChange> changes, std::size_t steps);

// What lies between two readings of an odometer in the real thread.
struct Leg {
  double steps = 0;
  double seconds = 0;
};

// The steps a second that most of the legs agree on to within a factor, if they do.
std::optional<double> agreed_rate(const std::vector<Leg>& legs, double factor);

// The rate from two series of timer ticks with different periods. Each tick costs the thread an unknown time, which the
// difference between the series cancels. A loop that starts again about once a tick seems to crawl, but not in both.
std::optional<double> rate_between(const std::vector<Leg>& short_legs, const std::vector<Leg>& long_legs);

}  // namespace whystall
