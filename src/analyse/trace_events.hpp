// What hardware counters would have counted during a trace.
#pragma once

#include "simulate/pipeline.hpp"

namespace whystall {

enum class TraceEvent : u8 {
  instructions,
  branches,
  branch_misses,
  loads,
  stores,
  l1_misses,
  code_misses,
  llc_loads,
  llc_load_misses,
  llc_references,
  llc_misses,
  page_walks
};

using PerTraceEvent = EnumArray<TraceEvent, 12>;

PerTraceEvent events_in(const DecodedTrace& trace, const Conditions& conditions);

}  // namespace whystall
