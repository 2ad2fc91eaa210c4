#pragma once

#include "model/result.hpp"

namespace whystall {

// A line for each stack, as flame-graph tools take them: its frames and its cause, then microseconds.
std::string folded_stacks(const Result& result);

}  // namespace whystall
