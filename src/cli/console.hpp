// Printing, and the exit statuses.
#pragma once

#include <functional>

#include "cli/options.hpp"
#include "export/page.hpp"
#include "model/result.hpp"
#include "os/supervisor.hpp"

namespace whystall {

constexpr int exit_bad_usage = 2;
constexpr int exit_measuring_failed = 125;

// Prints the problem, and returns `status`.
int complain(const Problem& problem, int status);
int status_of(const Failure& failure);
// Of work that ran under a `Supervisor`, which may itself have failed to start.
int status_of(const Expected<int>& status);
// To stdout. Returns `status`, unless that fails.
int print(std::string_view text, int status = 0);
// To stderr.
void warn(const std::vector<Finding>& findings);
// For that descriptor; -1 for a file.
TerminalStyle style_for(int fd, bool verbose = false);
// Parses, and then shows the help, complains or runs `command`.
int with_options(const Usage& usage, std::vector<std::string> arguments, const std::function<int(Given&)>& command);

}  // namespace whystall
