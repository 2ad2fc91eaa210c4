// A load needs more than a recent store wrote, so it waits for that store to reach the cache.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

Candidates store_forwarding(const Examination& run, const HotCode& hot) {
  const auto is_blocked = [](const Moment& moment) { return moment.hazard.kind == Hazard::unforwarded; };
  const std::map<CodeAddress, double> loads = hot.scope.tally(is_blocked);
  if (loads.empty()) return {};
  const CodeAddress place = run.most_charged(sites_in(loads), Cause::l1);
  double store_bytes = 0;
  const auto combine = [&](const Passage& passage, Altered& altered) {
    for (const Moment& moment : passage.moments) {
      if (!is_blocked(moment)) continue;
      if (moment.address == place)
        store_bytes = altered.trace.instruction_at(moment.index - moment.hazard.store_distance).memory.size;
      // The load and its stores stay, and stand for the shifts that would combine the parts.
      altered.make_hit(moment);
      altered.trace.steps[moment.index].store_distance = 0;
    }
  };
  const Saving saving = run.trials.run(hot.scope, Cause::l1, 0.15, combine);
  return {{.mechanism = "store-forwarding",
           .cause = Cause::l1,
           .place = place,
           .evidence = {{"load_bytes", hot.scope.instruction_at(place)->memory.size},
                        {"store_bytes", store_bytes},
                        {"penalty_cycles", run.core.failed_forwarding}},
           .saving = saving,
           .explains = "memory-chain scalar-loop call-overhead"}};
}

}  // namespace whystall
