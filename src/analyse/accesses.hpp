// How a scope's loads and stores move through memory.
#pragma once

#include "analyse/scopes.hpp"
#include "simulate/footprint.hpp"

namespace whystall {

// Accesses that advance together by a constant step: the fields of one record, or the copies in an unrolled loop.
struct AccessStream {
  std::set<CodeAddress> sites;
  u64 step_bytes = 0;     // from one element to the next; 0 for an address that stays
  u64 used_bytes = 0;     // of each element
  u64 fetched_bytes = 0;  // for each element, in whole cache lines
  u64 widest_bytes = 0;   // of its accesses
  u64 elements = 1;       // an iteration
  double misses = 0;
  double foreseen = 0;  // of those, by the prefetcher

  bool stores = false;
  // Each visit starts a little beyond the one before, so the rest of each line is used, but only later.
  bool walks_columns = false;
  bool moves_on = false;  // each visit starts a line or more from the one before

  [[nodiscard]] bool is_dense() const { return step_bytes > 0 && 2 * used_bytes > fetched_bytes; }
};

// Accesses that miss at addresses with no steady step.
struct Scatter {
  std::set<CodeAddress> sites;
  double misses = 0;
  double footprint_bytes = 0;
  std::optional<double> lines_per_page{};  // that are used at all; unknown if there are too few addresses to tell
};

struct Accesses {
  std::vector<AccessStream> streams;
  Scatter dependent;  // whose addresses come from loads that missed
  Scatter independent;
  Scatter prefetched;
  bool are_all_steady = true;  // every access is in a stream
};

Accesses accesses_in(const CodeScope& scope, const std::vector<TraceModel>& models, const Evidence& evidence);

using Offsets = std::map<u64, u64>;  // the size of the access at each

// How many times the same pattern of offsets repeats within one stride, as it does in an unrolled loop.
u64 copies_in(const Offsets& offsets, u64 stride);

}  // namespace whystall
