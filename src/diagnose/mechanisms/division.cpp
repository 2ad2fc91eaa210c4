// Divisions and square roots take many times as long as the multiplications that can replace them.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

Candidates division(const Examination& run, const HotCode& hot) {
  const auto divides = [](const Moment& moment) {
    return moment.instruction->work == Work::divide && moment.hazard.kind != Hazard::denormal;
  };
  const std::map<CodeAddress, double> divisions = hot.scope.tally(divides);
  if (divisions.empty()) return {};
  const CodeAddress place = run.most_charged(sites_in(divisions), Cause::arithmetic);
  const Instruction& instruction = *hot.scope.instruction_at(place);
  const std::string mnemonic = run.mnemonic_of(instruction);
  std::string_view variant = instruction.writes_vector() ? "floating" : "integer";
  if (!contains(mnemonic, "div")) variant = contains(mnemonic, "sqrt") ? "root" : "other";
  Candidate found{.mechanism = "division",
                  .variant = variant,
                  .cause = Cause::arithmetic,
                  .place = place,
                  .evidence = {{"operations", hot.scope.count(divides) / hot.scope.iterations()},
                               {"latency_cycles", latency_of(instruction, run.core)}},
                  .terms = {{"instruction", mnemonic}},
                  .explains = "scalar-loop"};
  if (variant == "other") return {found};
  found.saving = run.trials.run(
      hot.scope, Cause::arithmetic, variant == "root" ? 0.4 : 0.15, [&](const Passage& passage, Altered& altered) {
        for (const Moment& moment : passage.moments) {
          if (divides(moment))
            altered.instruction_of(moment).work = moment.instruction->writes_vector() ? Work::floating : Work::multiply;
        }
      });
  return {found};
}

}  // namespace whystall
