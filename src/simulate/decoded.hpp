// A recording holds instructions as bytes. The simulator needs to know what they do.
#pragma once

#include "isa/decoder.hpp"
#include "model/code.hpp"
#include "simulate/hazards.hpp"

namespace whystall {

// Nothing for an architecture that has no decoder.
std::optional<Decoder> decoder_for(InstructionSet instruction_set);

struct DecodedSite {
  CodeAddress address{};
  Instruction instruction;
};

struct DecodedTrace {
  std::vector<DecodedSite> sites;
  std::vector<Step> steps;
  std::vector<StepHazard> hazards{};  // by step; a walk has none
  std::vector<u64> addresses{};       // by step; 0 where there is none

  [[nodiscard]] StepHazard hazard_at(std::size_t step) const { return hazards.empty() ? StepHazard{} : hazards[step]; }
  [[nodiscard]] const Instruction& instruction_at(std::size_t step) const {
    return sites[steps[step].site].instruction;
  }
};

// Bytes that are no instruction, as in a damaged recording, count as a simple one.
DecodedTrace decode(const Trace& trace, const Decoder& decoder);

inline MachineCode code_of(const Instruction& instruction) { return {instruction.bytes, instruction.length}; }

}  // namespace whystall
