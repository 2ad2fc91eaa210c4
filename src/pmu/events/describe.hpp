#pragma once

#include "model/events.hpp"
#include "pmu/events/event.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

// All the other spellings of an event, and what its sources say about it.
EventAnswer describe(Sources& sources, const ResolvedEvent& event);

}  // namespace whystall
