// A loop uses a few bytes of each large record, and fetches whole lines for them.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

Candidates sparse_fields(const Examination& run, const HotCode& hot) {
  Candidates found;
  for (const AccessStream& stream : hot.accesses.streams) {
    if (stream.step_bytes == 0 || stream.is_dense() || stream.walks_columns ||
        stream.misses < 0.05 * hot.scope.iterations())
      continue;
    const double used = share(stream.used_bytes, stream.fetched_bytes);
    const auto pack = [&](const Passage& passage, Altered& altered) {
      leave_streaming(stream.sites, used, passage, altered);
    };
    found.push_back({.mechanism = "sparse-fields",
                     .cause = Cause::memory,
                     .place = run.most_charged(stream.sites, Cause::memory),
                     .evidence = {{"record_bytes", static_cast<double>(stream.step_bytes)},
                                  {"used_bytes", static_cast<double>(stream.used_bytes)},
                                  {"used_percent", 100 * used},
                                  {"footprint_bytes", footprint_of(stream.sites, run.profile.evidence.addresses)}},
                     .saving = run.trials.run(hot.scope, Cause::memory, 0.18, pack)});
    if (found.size() == 4) break;
  }
  return found;
}

}  // namespace whystall
