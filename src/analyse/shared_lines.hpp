// Finds the cache lines that threads compete for: several use one at the same time, and at least one writes it.
#pragma once

#include "model/profile.hpp"
#include "simulate/decoded.hpp"

namespace whystall {

// How some code used a cache line. A mask has a bit for each byte.
struct LineUse {
  u64 read = 0;
  u64 written = 0;
  double accesses = 0;
  double writes = 0;

  [[nodiscard]] u64 touched() const { return read | written; }
  void add(const LineUse& other) {
    *this = {read | other.read, written | other.written, accesses + other.accesses, writes + other.writes};
  }
};

LineUse use_by(const MemoryOperand& operand, u64 address);

// What another thread does to a line.
struct Rival {
  ThreadId id;
  std::map<CodeAddress, LineUse> sites;
};

// Those of one trace.
struct Rivals {
  ThreadId own;
  std::map<u64, std::vector<Rival>> by_line;  // as its own process numbers them
};

// Sets `shared` in the steps that lose their line to a rival. `decoded` and the result go with the evidence's traces.
std::vector<Rivals> mark_shared_lines(const Evidence& evidence, std::vector<DecodedTrace>& decoded);

}  // namespace whystall
