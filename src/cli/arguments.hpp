#pragma once

#include <variant>

#include "cli/options.hpp"
#include "collect/options.hpp"
#include "machine/ranks.hpp"
#include "pmu/counting/method.hpp"

namespace whystall {

struct RunRequest {
  MeasureOptions measure;
  MethodOptions counters;
  Given given;  // for the options that other commands have too
  std::optional<std::string> separator;
  bool verbose = false;
  std::optional<std::string> report_path;
  std::optional<std::string> save_path;
  std::optional<std::string> record_path;
  std::optional<std::string> html_path;
  std::optional<std::string> folded_path;
  RankPlace place;
};

std::variant<RunRequest, Message, Problem> parse_arguments(std::vector<std::string> arguments);

}  // namespace whystall
