#pragma once

#include "events/sources.hpp"
#include "result/result.hpp"

namespace whystall {

struct PerfCommand {
  std::vector<std::string> arguments;  // starting with "perf"
  std::vector<Finding> findings;
};

// perf's arguments, with the events of stat, record and top in raw terms. All else stays as it is.
// It fails only for an event that it knows and cannot give to perf.
Expected<PerfCommand> translate_for_perf(Sources& sources, std::vector<std::string> arguments);

}  // namespace whystall
