#pragma once

#include "cli/arguments.hpp"

namespace whystall {

constexpr int exit_bad_usage = 2;
constexpr int exit_measuring_failed = 125;

// Returns the exit status.
int run_command(const RunRequest& request);
// Prints the problem, and returns `status`.
int complain(const Problem& problem, int status);

}  // namespace whystall
