#include "analyse/trace_events.hpp"

namespace whystall {

PerTraceEvent events_in(const DecodedTrace& trace, const Conditions& conditions) {
  using enum TraceEvent;
  PerTraceEvent events;
  const auto count = [&](TraceEvent event, bool happened, double amount = 1) {
    events[event] += happened ? amount : 0;
  };
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const Step& step = trace.steps[i];
    const Instruction& instruction = trace.instruction_at(i);
    const bool reads = instruction.memory.reads;
    // A block copy or a gather is one instruction, and a step for each line or lane.
    count(instructions, i == 0 || trace.steps[i - 1].site != step.site || instruction.flow != Flow::next);
    count(branches, instruction.flow != Flow::next);
    count(branch_misses, step.mispredicted);
    count(loads, reads);
    count(stores, instruction.memory.writes);
    count(l1_misses, step.data != Reach::l1);
    count(code_misses, step.code != Reach::l1);
    count(page_walks, reads && trace.hazard_at(i).misses_tlb, conditions.walk_share);
    const PerLevel data = levels_of(step.data, conditions.beyond_for(step));
    const PerLevel code = levels_of(step.code, conditions.code_beyond);
    count(llc_loads, reads && !step.streaming, data[Level::l3] + data[Level::dram]);
    count(llc_load_misses, reads && !step.streaming, data[Level::dram]);
    events[llc_references] += data[Level::l3] + data[Level::dram] + code[Level::l3] + code[Level::dram];
    events[llc_misses] += data[Level::dram] + code[Level::dram];
  }
  return events;
}

}  // namespace whystall
