// A spelling as libpfm4 reads it.
#pragma once

#include <linux/perf_event.h>

#include "pmu/events/resolve.hpp"

namespace whystall {

struct LibpfmMatch {
  std::string table;
  std::string head;
  std::vector<std::string> suffixes;  // those that libpfm4 understood
  perf_event_attr code{};
};

bool is_modifier(std::string_view suffix);
// libpfm4 takes its own modifiers. Those that it does not know stay in `spelling`, to be applied.
Expected<LibpfmMatch> match_in_libpfm(const std::string& table, Spelling& spelling);
// `encoding` gives the PMU.
void add_match(ResolvedEvent& event, Encoding encoding, const LibpfmMatch& match);

}  // namespace whystall
