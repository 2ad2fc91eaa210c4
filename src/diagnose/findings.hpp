#pragma once

#include "diagnose/facts.hpp"

namespace whystall {

// Everything that qualifies a result, the most important first.
std::vector<Finding> findings_for(const Result& result, const RunFacts& facts, const Machine& machine);

}  // namespace whystall
