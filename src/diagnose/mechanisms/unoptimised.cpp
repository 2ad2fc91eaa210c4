// Without the optimiser every variable lives on the stack, and nothing is inlined.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

Candidates unoptimised(const Examination& run, const HotCode& hot) {
  const CodeScope& scope = hot.scope;
  const auto is_local = [&](const Moment& moment) {
    const MemoryOperand& memory = moment.instruction->memory;
    return moment.instruction->accesses_memory() && memory.index == no_register &&
           moment.instruction->flow == Flow::next &&
           (run.is_frame_register(memory.base) || run.is_stack_register(memory.base));
  };
  const std::map<CodeAddress, double> locals = scope.tally(is_local);
  if (locals.empty()) return {};
  const CodeAddress place = run.most_charged(sites_in(locals), Cause::l1);
  const Origin origin = origin_of(run.code, place);
  const double on_stack = scope.count(is_local) / scope.steps();
  // Optimised code spills too, but seldom loads what it has just stored.
  const double reloaded = scope.count([&](const Moment& each) {
    return is_local(each) && each.step.store_distance > 0 && each.step.store_distance <= 6;
  }) / scope.steps();
  const bool looks_it =
      on_stack >= 0.35 && reloaded >= 0.06 && origin.is_editable && !has_word("jit go", origin.language);
  if (origin.knows_flags() ? origin.level() != "-O0" || on_stack < 0.15 : !looks_it) return {};
  const auto optimise = [&](const Passage& passage, Altered& altered) {
    Every is_redundant{0.4};  // of the arithmetic, which mostly works out the same addresses again
    for (const Moment& moment : passage.moments) {
      const Instruction& each = *moment.instruction;
      if (is_local(moment)) altered.what_if.edit(moment.index, Edit::in_register);
      if (each.flow == Flow::jump || (each.work == Work::move && !each.accesses_memory()) ||
          (each.work == Work::simple && each.flow == Flow::next && !moment.misses() && is_redundant()))
        altered.what_if.edit(moment.index, Edit::removed);
    }
    for (std::size_t i = 0; i < passage.moments.size(); ++i) {
      if (passage.moments[i].instruction->is_call()) inline_call(run, passage, i, altered);
    }
  };
  return {{.mechanism = "unoptimised",
           .variant = origin.knows_flags() ? "flags" : "looks",
           .place = place,
           .evidence = {{"stack_percent", 100 * on_stack}},
           .saving = run.trials.run(scope, Cause::executing, 0.3, optimise),
           .explains = "memory-chain call-overhead scalar-loop dependency-chain store-forwarding saturated"}};
}

}  // namespace whystall
