#include "analyse/behaviour.hpp"

namespace whystall {
namespace {

// A line that was asked for longer ago than this has surely arrived.
constexpr std::size_t in_flight_steps = 256;

AccessPattern pattern_of(const Step& step, const Instruction& instruction, bool address_from_miss) {
  if (step.shared) return AccessPattern::shared;
  if (instruction.work == Work::prefetch) return AccessPattern::prefetched;
  if (step.streaming) return AccessPattern::streaming;
  if (!instruction.memory.reads) return AccessPattern::stores;
  return address_from_miss ? AccessPattern::dependent : AccessPattern::scattered;
}

}  // namespace

std::vector<Behaviour> behaviour_in(const DecodedTrace& trace, const Conditions& conditions) {
  std::vector<Behaviour> found(trace.sites.size());
  std::vector<AccessPattern> patterns(trace.steps.size());
  std::array<bool, register_count> from_miss{};
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const Step& step = trace.steps[i];
    const Instruction& instruction = trace.sites[step.site].instruction;
    Behaviour& site = found[step.site];
    site.executions += 1;
    site.taken += step.taken ? 1 : 0;
    site.hazards[trace.hazard_at(i).kind] += 1;
    site.mispredicted += step.mispredicted ? 1 : 0;

    // An access to a line that is still being fetched counts as the miss that asked for the line.
    const std::size_t asker = step.line_distance < in_flight_steps && !step.shared ? i - step.line_distance : i;
    const Step& miss = trace.steps[asker];
    const bool waits = miss.data != Reach::l1 || step.shared;
    const bool address_from_miss = from_miss[instruction.memory.base] || from_miss[instruction.memory.index];
    patterns[i] = asker == i ? pattern_of(step, instruction, address_from_miss) : patterns[asker];
    if (waits) {
      site.patterns[patterns[i]] += 1;
      site.levels.add(step.shared ? PerLevel{{0, 0, 1, 0}} : levels_of(miss.data, conditions.beyond_for(miss)), 1);
    }
    bool tainted = instruction.memory.reads && (address_from_miss || (waits && !miss.streaming));
    for (const u8 id : instruction.reads.ids) tainted = tainted || from_miss[id];
    for (const u8 id : instruction.writes.ids) from_miss[id] = tainted && id != no_register;
  }
  return found;
}

}  // namespace whystall
