// Independent accesses miss at addresses that no prefetcher foresees.
#include <bit>
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {
namespace {

// Twice what covers one miss, since latencies vary, and being early costs little.
double prefetch_distance(double latency, double cycles_after) {
  return static_cast<double>(std::bit_ceil(static_cast<u32>(std::clamp(2 * share(latency, cycles_after), 8.0, 64.0))));
}

// A trace does not hold the prefetches that came before it, so its first accesses seem to miss in spite of them.
bool has_prefetches(const Examination& run, const HotCode& hot) {
  const Passage& passage = hot.scope.passages.front();
  std::vector<u64> missed;
  for (const Moment& moment : passage.moments) {
    if (moment.misses() && hot.accesses.independent.sites.contains(moment.address)) missed.push_back(moment.data);
  }
  if (missed.empty()) return false;
  const auto [lowest, highest] = std::ranges::minmax(missed);
  const DecodedTrace& trace = run.models[passage.model].decoded;
  std::size_t prefetches = 0;
  for (std::size_t step = 0; step < trace.steps.size(); ++step) {
    const u64 data = trace.addresses[step];
    if (trace.instruction_at(step).work == Work::prefetch && data >= lowest && data <= highest) ++prefetches;
  }
  return 2 * prefetches >= missed.size();
}

Saving by_prefetching(const Examination& run, const HotCode& hot) {
  constexpr double added_instructions = 4;
  return run.trials.run(hot.scope, Cause::memory, 0.25, [&](const Passage& passage, Altered& altered) {
    for (const Moment& moment : passage.moments) {
      if (!moment.misses() || !hot.accesses.independent.sites.contains(moment.address)) continue;
      altered.what_if.edit(moment.index, Edit::prefetched);
      altered.extra_cycles += added_instructions / run.core.width;
    }
  });
}

// The pass that sorts the work into buckets costs too.
Saving by_partitioning(const Examination& run, const HotCode& hot) {
  constexpr double sorting_cycles = 8;
  return run.trials.run(hot.scope, Cause::memory, 0.45, [&](const Passage& passage, Altered& altered) {
    for (const Moment& moment : passage.moments) {
      if (moment.step.data != Reach::beyond || !hot.accesses.independent.sites.contains(moment.address)) continue;
      altered.make_hit(moment);
      altered.trace.steps[moment.index].data = Reach::l2;
      altered.extra_cycles += sorting_cycles;
    }
  });
}

}  // namespace

Candidates random_access(const Examination& run, const HotCode& hot) {
  const bool is_prefetched = hot.accesses.prefetched.misses > hot.accesses.independent.misses;
  const Scatter& scatter = is_prefetched ? hot.accesses.prefetched : hot.accesses.independent;
  // The core hides most of L2's latency by itself.
  if (scatter.sites.empty() || scatter.footprint_bytes <= static_cast<double>(run.core.caches.l2_bytes)) return {};
  const double latency = miss_latency_at(run, hot.scope, run.most_charged(scatter.sites, Cause::memory));
  Candidate found{.mechanism = "random-access",
                  .variant = "prefetched",
                  .cause = Cause::memory,
                  .place = run.most_charged(scatter.sites, Cause::memory),
                  .evidence = {{"footprint_bytes", scatter.footprint_bytes},
                               {"misses", scatter.misses / hot.scope.iterations()},
                               {"latency_cycles", latency},
                               {"l2_bytes", static_cast<double>(run.core.caches.l2_bytes)}}};
  found.seconds = run.charged_s(scatter.sites, Cause::memory);
  if (is_prefetched || has_prefetches(run, hot)) return {found};
  // Only a loop that runs for long can look ahead.
  const bool can_look_ahead = hot.scope.loop && (hot.scope.trips() >= 16 || hot.scope.outer_loop);
  found.variant = can_look_ahead ? "prefetch" : "no-loop";
  found.saving = by_prefetching(run, hot);
  if (!can_look_ahead) {
    found.saving = saving_of(found.saving->seconds, 0, 0.5, 1);
    return {found};
  }
  // Where the core overlaps the misses already, only fewer of them help.
  const Saving partitioned = by_partitioning(run, hot);
  if (partitioned.seconds > 2.5 * found.saving->seconds) {
    found.variant = "partition";
    found.saving = partitioned;
    return {found};
  }
  // By the miss, since the loop at hand may be unrolled, or lie inside the one that picks the addresses.
  const double misses = std::max(scatter.misses / hot.scope.iterations(), hot.scope.trips() < 32 ? 0.0 : 1.0);
  if (misses < 1 && hot.scope.outer_loop) found.remarks = {"lines"};
  found.evidence["prefetch_distance"] = prefetch_distance(latency, found.saving->cycles_after / misses);
  return {found};
}

}  // namespace whystall
