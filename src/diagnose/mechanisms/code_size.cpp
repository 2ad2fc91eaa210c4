// The hot code is larger than the instruction cache.
#include "diagnose/mechanisms/mechanisms.hpp"
#include "simulate/footprint.hpp"

namespace whystall {

Candidates code_size(const Examination& run) {
  const double seconds = run.estimate.shares.causes[Cause::fetch] * run.time.user_s;
  const double footprint = code_footprint(run.profile.evidence.samples);
  const auto cache = static_cast<double>(run.core.caches.code_bytes);
  std::set<CodeAddress> sites;
  for (const auto& [blame, charge] : run.estimate.charges) {
    if (blame.cause == Cause::fetch && !run.code.module_at(blame.address).is_system_library())
      sites.insert(blame.address);
  }
  if (sites.empty() || footprint <= cache) return {};
  // A better layout leaves the hot code denser, and saves some of the wait. Most goes only if the code then fits.
  const double saved = footprint < 2 * cache ? 0.6 : 0.4;
  return {{.mechanism = "code-size",
           .cause = Cause::fetch,
           .place = run.most_charged(sites, Cause::fetch),
           .evidence = {{"code_bytes", footprint},
                        {"cache_bytes", cache},
                        {"fetch_percent", 100 * share(seconds, run.time.cpu_s())}},
           .saving = saving_of(seconds, saved / 3, saved, 0.9),
           .seconds = seconds}};
}

}  // namespace whystall
