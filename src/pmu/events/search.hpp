// Listing events, metrics, PMUs and CPUs.
#pragma once

#include "model/events.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

struct Search {
  // Each must be found in the name or the description, in any case. * and ? are wildcards.
  std::vector<std::string> patterns;
  bool events = true;
  bool metrics = true;
  bool tracepoints = false;
  bool deprecated = false;
};

// On this machine, it finds what can be counted by opening it.
std::vector<ListedEvent> search_events(Sources& sources, const Search& search);
std::vector<ListedPmu> search_pmus(Sources& sources, const Search& search);
std::vector<ListedCpu> search_cpus(const Search& search);

}  // namespace whystall
