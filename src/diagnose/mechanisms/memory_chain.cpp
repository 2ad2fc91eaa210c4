// A value goes round the loop through memory, so each iteration waits for a store and a load.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

Candidates memory_chain(const Examination& run, const HotCode& hot) {
  const Recurrence* chain = hot.recurrence(Recurrence::Kind::through_memory);
  if (chain == nullptr) return {};
  const auto is_link = [&](const Moment& moment) {
    return chain->sites.contains(moment.address) && moment.instruction->accesses_memory();
  };
  // Those have mechanisms of their own.
  if (hot.scope.count([&](const Moment& each) {
        return is_link(each) &&
               (each.instruction->work == Work::locked || each.hazard.kind == Hazard::unforwarded || each.step.shared);
      }) > 0)
    return {};
  const CodeAddress load =
      heaviest(hot.scope.tally([&](const Moment& each) { return is_link(each) && each.step.store_distance > 0; }));
  const Instruction& instruction = *hot.scope.instruction_at(load);
  const auto stream =
      std::ranges::find_if(hot.accesses.streams, [&](const AccessStream& each) { return each.sites.contains(load); });
  std::string_view variant = "bins";
  if (stream != hot.accesses.streams.end()) variant = stream->step_bytes == 0 ? "variable" : "neighbour";
  if (variant == "variable" && run.is_stack_register(instruction.memory.base)) variant = "spill";
  const auto keep_in_register = [&](const Passage& passage, Altered& altered) {
    for (const Moment& moment : passage.moments) {
      if (!is_link(moment)) continue;
      if (variant == "bins")
        altered.trace.steps[moment.index].store_distance = 0;
      else
        altered.what_if.edit(moment.index, Edit::in_register);
    }
  };
  return {
      {.mechanism = "memory-chain",
       .variant = variant,
       .cause = Cause::l1,
       .place = load,
       .evidence = {{"chain_cycles", chain->chain.cycles}, {"forwarding_cycles", forwarding_to(instruction, run.core)}},
       .terms = {{"chain", run.listing_of(hot.scope, chain->chain)}},
       .saving = run.trials.run(hot.scope, Cause::l1, variant == "variable" ? 0.2 : 0.4, keep_in_register)}};
}

}  // namespace whystall
