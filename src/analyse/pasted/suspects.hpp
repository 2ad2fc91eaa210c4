// Which CPU a pasted output came from.
#pragma once

#include <memory>

#include "model/perf_output.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

// By an id, the lines of /proc/cpuinfo or lscpu, or the name of an Arm PMU.
std::optional<CpuModel> cpu_named_in(const PerfOutput& output);
// One CPU of each kind that has the text's events. None if it has only perf's generic ones, or if they fit no kind.
std::vector<std::unique_ptr<Sources>> cpus_fitting(const PerfOutput& output, const SourceFolders& folders);
// The other CPU that one may have been meant by its name, which has an erratum.
std::optional<CpuModel> early_revision_of(const CpuModel& cpu);
// Whether perf, or the recipe of any CPU, has an event so called, or it is spelt as only events are.
bool is_known_event(std::string_view printed);

}  // namespace whystall
