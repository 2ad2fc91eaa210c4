#include "estimate/watched.hpp"

#include "estimate/caches.hpp"
#include "estimate/predictor.hpp"

namespace whystall {
namespace {

// For a jump through memory that cannot be read, the slot's address tells targets apart almost as well.
u64 target_of(const Instruction& jump, const Registers& registers, const ReadMemory& memory) {
  if (!jump.memory.reads)
    return jump.reads.ids[0] < registers.general.size() ? registers.general[jump.reads.ids[0]] : 0;
  const u64 slot = operand_address(jump.memory, registers.general, registers.ip);
  std::array<u8, sizeof(u64)> bytes{};
  return memory(slot, bytes) == bytes.size() ? load<u64>(bytes.data()) : slot;
}

}  // namespace

void add_burst(const Burst& burst, const BurstContext& context, WatchedSites& watched, SeenAddresses& addresses) {
  Predictor predictor{context.core.predictor_entries};
  Cache l1{context.core.caches.l1_bytes, l1_sets};
  StreamDetector streams;
  for (const auto& [ip, site] : context.sites) ++watched[site.address].bursts;
  for (std::size_t i = 0; i < burst.hits.size(); ++i) {
    const Registers& registers = burst.hits[i];
    const auto found = context.sites.find(registers.ip);
    if (found == context.sites.end()) continue;
    const Instruction& instruction = found->second.instruction;
    Watched& site = watched[found->second.address];
    const double counts = 2 * i >= burst.hits.size() ? 1 : 0;  // the first half only trains
    site.executions += counts;
    if (instruction.flow == Flow::conditional) {
      const bool taken = context.decoder.is_taken(instruction, registers);
      if (taken) site.taken += counts;
      if (predictor.mispredicts(registers.ip, taken ? 1 : 0)) site.mispredicted += counts;
    } else if (instruction.is_indirect()) {
      const u64 target = target_of(instruction, registers, context.memory);
      site.targets.add(context.locate(target));
      if (predictor.mispredicts(registers.ip, target)) site.mispredicted += counts;
    } else {
      const u64 address = operand_address(instruction.memory, registers.general, registers.ip);
      if (l1.access(address / line_bytes) == Cache::Outcome::hit) continue;
      site.new_lines += counts;
      if (streams.foresees(registers.ip, address / line_bytes)) site.streaming += counts;
      if (i % 256 == 0) addresses[found->second.address].add({burst.id.process, address});
    }
  }
}

}  // namespace whystall
