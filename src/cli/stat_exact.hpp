#pragma once

#include "cli/stat_options.hpp"

namespace whystall {

// `stat --exact`. It has only the row of instructions, since any other count would be Valgrind's own.
int count_exactly(Given& given, const StatRequest& request);

}  // namespace whystall
