// What can be told from an event's name in perf's output, before its CPU is known.
#pragma once

#include "pmu/events/event.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

struct PrintedName {
  std::string spelling;  // as whystall reads it, without modifiers
  std::string pmu;       // if it names one of several types of core
  std::string modifiers;
  std::string role;
  bool is_hardware = false;  // of a core
};

PrintedName read_printed_name(std::string_view printed);
// It also reads the labels that `run --print` gives events.
ResolvedEvent resolve_printed(Sources& sources, const PrintedName& name);
// Its encoding on the core that the name says, or else on the first that has it. Null if it has no code.
const Encoding* encoding_of(Sources& sources, const PrintedName& name, const ResolvedEvent& event);
// Equal for all spellings of one event.
std::string code_key(const Encoding& encoding);
std::size_t core_called(Sources& sources, std::string_view pmu);

}  // namespace whystall
