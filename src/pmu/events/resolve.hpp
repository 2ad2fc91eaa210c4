#pragma once

#include "pmu/events/event.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

// One event in any spelling. What is wrong with it is in the result.
ResolvedEvent resolve(Sources& sources, std::string_view spelling);
// The same without suggestions for an unknown name, which are slow to find.
ResolvedEvent resolve_quietly(Sources& sources, std::string_view spelling);
// The tracepoints that a pattern such as sched:sched_* stands for. Anything else stands for itself.
std::vector<std::string> expand_wildcards(Sources& sources, const std::string& spelling);
// The CPU that a spelling of libpfm4's is for, if it is not this one.
std::optional<CpuModel> other_cpu_of(Sources& sources, std::string_view spelling);

// Events that the kernel counts itself. Each says whether the spelling was of its kind.
bool resolve_breakpoint(Sources& sources, Spelling& spelling, ResolvedEvent& event);
bool resolve_tracepoint(Sources& sources, Spelling& spelling, ResolvedEvent& event);
// Empty if tracefs is not mounted or may not be read.
std::string tracepoint_folder(Sources& sources);

// Fails `event` with what the user may have meant.
void fail_as_unknown(Sources& sources, std::string_view name, ResolvedEvent& event);
// What to type to get a catalog, if one would add to what is known of this CPU.
std::string catalog_advice(Sources& sources);
// Warns of codes that do not count what they seem to.
void lint(Sources& sources, ResolvedEvent& event);

}  // namespace whystall
