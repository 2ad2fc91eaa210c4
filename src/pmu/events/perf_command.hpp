#pragma once

#include "pmu/events/event.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

struct PerfCommand {
  std::vector<std::string> arguments;  // starting with "perf"
  std::vector<Finding> findings;
};

// A name for perf's output, in the characters that its old versions take.
std::string perf_label(const ResolvedEvent& event, const Encoding& encoding, bool several_pmus);

// perf's arguments, with the events of stat, record and top in raw terms. All else stays as it is.
// It fails only for an event that it knows and cannot give to perf.
Expected<PerfCommand> translate_for_perf(Sources& sources, std::vector<std::string> arguments);

}  // namespace whystall
