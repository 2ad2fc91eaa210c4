// perf's own names for events, and what they are on each core.
#pragma once

#include "pmu/events/event.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

struct GenericEvent {
  std::string name;  // the usual spelling
  ResolvedEvent::Kind kind = ResolvedEvent::Kind::hardware;
  std::optional<GenericId> id;  // none for tools' events, and for the stall events that whystall adds
  std::string description;
};

std::vector<GenericEvent> generic_events();
// By any of its spellings.
std::optional<GenericEvent> generic_called(std::string_view name);
// An Arm core implements only some of the common events. Its PMU lists them; with no PMU the recipe must do.
bool core_has(const Recipe& recipe, const Pmu& pmu, const Config& code);
// The kernel's choice alone, from its aliases or else from the recipe. Differences between the two go to `event`.
Encoding kernel_mapping(Sources& sources, std::size_t core, const GenericEvent& generic, ResolvedEvent& event);
// Adds the kernel's choice, or for stalled cycles the best that stands in for it.
void resolve_generic(Sources& sources, std::size_t core, const GenericEvent& generic, ResolvedEvent& event);

}  // namespace whystall
