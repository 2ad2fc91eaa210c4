// Each load that misses needs the one before it, so their latencies add up.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

namespace {

// Whether its address is a pointer as it was loaded, and not one worked out from an index.
bool follows_pointer(const DecodedTrace& trace, const Moment& access) {
  const MemoryOperand& memory = access.instruction->memory;
  const std::optional<std::size_t> source = source_of(trace, access.index, memory.base);
  if (!source || memory.index != no_register) return false;
  // A conditional move picks one of two, as in a tree.
  return trace.instruction_at(*source).work == Work::move ||
         trace.instruction_at(*source).reads.contains(flags_register);
}

bool follows_pointers(const Examination& run, const HotCode& hot) {
  const Passage& passage = hot.scope.passages.front();
  int balance = 0;
  for (const Moment& moment : passage.moments) {
    if (moment.misses() && hot.accesses.dependent.sites.contains(moment.address))
      balance += follows_pointer(run.models[passage.model].decoded, moment) ? 1 : -1;
  }
  return balance > 0;
}

}  // namespace

Candidates pointer_chase(const Examination& run, const HotCode& hot) {
  const Scatter& chase = hot.accesses.dependent;
  if (chase.sites.empty()) return {};
  const Recurrence* walk = hot.recurrence(Recurrence::Kind::through_loads);
  constexpr double long_walk = 48;
  const bool is_long = walk != nullptr && hot.scope.trips() >= long_walk;
  // In a list, nothing but loads stands between one node and the next.
  const bool is_list = is_long && std::ranges::all_of(walk->chain.sites, [&](CodeAddress site) {
                         return hot.scope.instruction_at(site)->work == Work::move;
                       });
  const auto alter = [&](const Passage& passage, Altered& altered) {
    if (is_list) return leave_streaming(chase.sites, 0.5, passage, altered);  // two nodes to a line
    // A flat table or a wide tree has a third of the misses, and interleaved walks hide as many.
    Every still_misses{1.0 / 3};
    for (const Moment& moment : passage.moments) {
      if (moment.misses() && chase.sites.contains(moment.address) && !still_misses()) altered.make_hit(moment);
    }
  };
  const CodeAddress place = run.most_charged(chase.sites, Cause::memory);
  const double latency = miss_latency_at(run, hot.scope, place);
  Candidate found{.mechanism = "pointer-chase",
                  .variant = is_list ? "list" : "walk",
                  .cause = Cause::memory,
                  .place = place,
                  .evidence = {{"footprint_bytes", chase.footprint_bytes},
                               {"misses", chase.misses / hot.scope.iterations()},
                               {"latency_cycles", latency}}};
  if (!is_long) found.variant = follows_pointers(run, hot) ? "lookup" : "indexed";
  // Lookups by index are flat already, and can be interleaved only if nothing else ties them together.
  const bool can_interleave =
      (walk != nullptr && walk->sites.contains(place)) || (hot.is_parallel() && hot.scope.trips() >= long_walk);
  if (found.variant == "indexed" && !can_interleave) {
    found.seconds = run.charged_s(chase.sites, Cause::memory);
  } else {
    found.saving = run.trials.run(hot.scope, Cause::memory, is_list ? 0.12 : 0.4, alter);
  }
  return {found};
}

}  // namespace whystall
