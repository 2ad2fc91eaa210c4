// An event as the kernel and as perf take it.
#pragma once

#include <linux/perf_event.h>

#include "pmu/events/event.hpp"

namespace whystall {

// What to count and in which modes. With several core PMUs, a generic event must name its own.
perf_event_attr attributes_of(const ResolvedEvent& event, const Encoding& encoding, bool several_core_pmus);

// In raw terms that old versions of perf know. `extra` are more terms, such as a name.
std::string perf_spelling(const ResolvedEvent& event, const Encoding& encoding, std::string_view pmu,
                          const std::vector<Term>& extra = {});

}  // namespace whystall
