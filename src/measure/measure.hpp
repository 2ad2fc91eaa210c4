#pragma once

#include "measure/session.hpp"

namespace whystall {

// Runs the command as often as was asked, or attaches, and samples.
[[nodiscard]] std::optional<Failure> gather(const MeasureOptions& options, const Machine& machine, Front& front,
                                            Gathering& into);

// Estimates the causes, names the hot spots, and draws the conclusions.
Result conclude(Gathering& gathering, const MeasureOptions& options, const Machine& machine);

}  // namespace whystall
