#pragma once

#include "model/comparison.hpp"

namespace whystall {

std::string comparison_json(const Comparison& comparison);

}  // namespace whystall
