// Each load that misses needs the one before it, so their latencies add up.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

Candidates pointer_chase(const Examination& run, const HotCode& hot) {
  const Scatter& chase = hot.accesses.dependent;
  if (chase.sites.empty()) return {};
  const Recurrence* walk = hot.recurrence(Recurrence::Kind::through_loads);
  const bool is_long = walk != nullptr && hot.scope.trips() >= 48;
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
  const double latency = miss_cycles(Reach::beyond, run.core, run.trials.conditions_of(hot.scope.passages.front()));
  return {{.mechanism = "pointer-chase",
           .variant = is_list   ? "list"
                      : is_long ? "walk"
                                : "lookup",
           .cause = Cause::memory,
           .place = place,
           .evidence = {{"footprint_bytes", chase.footprint_bytes},
                        {"misses", chase.misses / hot.scope.iterations()},
                        {"latency_cycles", latency}},
           .saving = run.trials.run(hot.scope, Cause::memory, is_list ? 0.12 : 0.4, alter)}};
}

}  // namespace whystall
