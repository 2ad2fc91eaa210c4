// From what the kernel returns to estimates of whole counts.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/numbers.hpp"

namespace whystall {

struct Reading {
  u64 count = 0;
  u64 enabled_ns = 0;
  u64 running_ns = 0;

  void add(const Reading& other);
  // What has been added since.
  [[nodiscard]] Reading after(const Reading& earlier) const;
  bool operator==(const Reading&) const = default;
};

// By counter, and then by thread or CPU.
using Readings = std::vector<std::vector<Reading>>;

// One counter's readings from several threads, CPUs or runs, added up.
struct Tally {
  Reading sum;
  double scaled_sum = 0;  // each reading scaled up for the time that it had no counter
  u64 covered_ns = 0;     // the enabled time of the readings that ran at all

  void add(const Reading& reading);
  void add(const Tally& other);
  // None if it never ran, which differs from counting no events.
  [[nodiscard]] std::optional<double> scaled() const;
};

// A task's counter is enabled wherever the task runs, but can run only on its own type of core.
// `share_of_time` is the part of the task's time that it spent there.
Reading on_own_cores(Reading reading, double share_of_time);

}  // namespace whystall
