// Some cores compute with denormal numbers in microcode.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

Candidates denormals(const Examination& run, const HotCode& hot) {
  const auto is_denormal = [](const Moment& moment) { return moment.hazard.kind == Hazard::denormal; };
  const std::map<CodeAddress, double> assists = hot.scope.tally(is_denormal);
  if (assists.empty()) return {};
  const auto flush = [&](const Passage& passage, Altered& altered) {
    for (const Moment& moment : passage.moments) {
      if (is_denormal(moment)) altered.trace.hazards[moment.index].kind = Hazard::none;
    }
  };
  const double products = hot.scope.count([](const Moment& moment) { return moment.instruction->multiplies; });
  return {{.mechanism = "denormals",
           .cause = Cause::arithmetic,
           .place = run.most_charged(sites_in(assists), Cause::arithmetic),
           .evidence = {{"denormal_percent", 100 * hot.scope.count(is_denormal) / products},
                        {"penalty_cycles", run.core.denormal}},
           .saving = run.trials.run(hot.scope, Cause::arithmetic, 0.08, flush),
           .explains = "scalar-loop dependency-chain memory-chain"}};
}

}  // namespace whystall
