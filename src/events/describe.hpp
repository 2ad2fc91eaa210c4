#pragma once

#include "events/event.hpp"
#include "events/sources.hpp"
#include "result/events.hpp"

namespace whystall {

// All the other spellings of an event, and what its sources say about it.
EventAnswer describe(Sources& sources, const ResolvedEvent& event);

}  // namespace whystall
