#pragma once

#include <variant>

#include "cli/options.hpp"
#include "measure/options.hpp"

namespace whystall {

struct RunRequest {
  MeasureOptions measure;
  bool wants_counters = false;
  bool verbose = false;
  std::optional<std::string> report_path;
  std::optional<std::string> save_path;
};

std::variant<RunRequest, Message, Problem> parse_arguments(std::vector<std::string> arguments);

}  // namespace whystall
