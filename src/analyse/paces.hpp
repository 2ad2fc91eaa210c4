// Sets the model's cycles against the speed at which the program really ran.
#pragma once

#include "model/calibration.hpp"
#include "simulate/decoded.hpp"

namespace whystall {

// The median of the clocks that were measured during holds.
std::optional<double> probed_clock(const std::vector<Trace>& traces);
// The share of its core that a thread had around the time of one trace.
double width_share_at(const std::vector<Trace>& traces, const Trace& trace, const CoreModel& core);

struct MeasuredCost {
  double cycles = 0;     // a step
  double deviation = 0;  // of its logarithm
};

// Nothing if it was not measured, or is faster than the core can be.
std::optional<MeasuredCost> measured_cost(const Pace& pace, double clock_hz, const Calibration& calibration);

// The cycles a step of one trace.
struct TraceCost {
  const DecodedTrace* trace = nullptr;
  double modelled = 0;
  double memory_share = 0;  // of those
  std::optional<MeasuredCost> measured;
};

// Real cycles over the model's.
struct Excess {
  double ratio = 1;
  double deviation = 0;               // of its logarithm
  double trust = 0;                   // from 0, where no like code was measured, to 1
  std::optional<std::size_t> peer{};  // the nearest trace of like code, measured or not
};

// One pace is noisy, and it covers more than its trace does. So each trace is judged with those of like code.
std::vector<Excess> excesses_of(const std::vector<TraceCost>& costs);

struct Reconciled {
  PerCause factors;        // of the model's cost of each cause
  double unexplained = 0;  // further cycles, as a multiple of the model's
};

// Moves each cause's cost, as far as the model may be wrong about it, until together they take the real time.
Reconciled reconcile(const PerCause& costs, const Excess& excess, const Calibration::Doubts& doubts);

}  // namespace whystall
