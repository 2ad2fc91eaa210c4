#pragma once

#include "model/result.hpp"

namespace whystall {

// toplev's columns. Without `verbose`, only level 1 and the flagged nodes have rows. Findings follow as # lines.
std::string toplev_csv(const Result& result, std::string_view separator, bool verbose);

}  // namespace whystall
