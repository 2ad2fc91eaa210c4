#pragma once

#include <span>

#include "model/count.hpp"

namespace whystall {

// The usable count with that role which `row` may be compared with.
const Count* peer_of(std::span<const Count> rows, const Count& row, std::string_view role);
// Gives the rows of one scope the figures that perf prints beside them.
void derive_figures(std::span<Count> rows, double elapsed_s);

}  // namespace whystall
