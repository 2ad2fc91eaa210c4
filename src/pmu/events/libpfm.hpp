// libpfm4's tables, for any CPU that this build of it knows.
#pragma once

#include <linux/perf_event.h>

#include "pmu/events/catalog.hpp"

namespace whystall {

// `spelling` is `pmu::EVENT:UMASK:modifier=…`. If libpfm4 lacks that PMU, the problem's error number is ENODEV.
Expected<perf_event_attr> libpfm_encode(const std::string& spelling);
// Adds each event of the core with each of its unit masks. `usual` turns their codes into terms.
void load_libpfm(Loader& loader, const CoreType& core, const Pmu& usual);

}  // namespace whystall
