// A call or jump goes to one of several targets, in an order that the core cannot learn.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

Candidates indirect_branch(const Examination& run, const HotCode& hot) {
  const auto is_missed = [](const Moment& each) {
    return each.step.mispredicted && !each.step.unobserved && each.instruction->is_indirect();
  };
  const std::map<CodeAddress, double> missed = hot.scope.tally(is_missed);
  if (missed.empty()) return {};
  const CodeAddress place = heaviest(missed);
  double executions = 0;
  std::set<CodeAddress> targets;
  const Saving saving = run.trials.run(hot.scope, Cause::branch, 0.15, [&](const Passage& passage, Altered& altered) {
    for (const Moment& moment : passage.moments) {
      if (is_missed(moment)) altered.trace.steps[moment.index].mispredicted = false;
      if (moment.address != place || moment.index + 1U == altered.trace.steps.size()) continue;
      executions += 1;
      targets.insert(altered.trace.sites[altered.trace.steps[moment.index + 1U].site].address);
    }
  });
  Candidate found{.mechanism = "indirect-branch",
                  .variant = hot.scope.instruction_at(place)->is_call() ? "call" : "jump",
                  .cause = Cause::branch,
                  .place = place,
                  .evidence = {{"miss_percent", 100 * share(missed.at(place), executions)},
                               {"targets", static_cast<double>(targets.size())},
                               {"penalty_cycles", run.core.mispredict}},
                  .saving = saving,
                  .explains = "call-overhead"};
  if (hot.is_parallel()) return {found};
  // Its order may well matter. In a large loop, such as an interpreter's, it surely does.
  found.saving->low = 0;
  if (!hot.recurrences) {
    found.variant = "ordered";
    found.seconds = saving.seconds;
    found.saving.reset();
  }
  return {found};
}

}  // namespace whystall
