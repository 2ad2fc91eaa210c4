#pragma once

#include <variant>

#include "measure/options.hpp"

namespace whystall {

struct RunRequest {
  MeasureOptions measure;
  bool wants_counters = false;
  bool verbose = false;
  std::optional<std::string> report_path;
  std::optional<std::string> save_path;
};

// Help, or the version.
struct Message {
  std::string text;
};

std::variant<RunRequest, Message, Problem> parse_arguments(std::vector<std::string> arguments);

}  // namespace whystall
