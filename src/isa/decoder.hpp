#pragma once

#include <optional>
#include <string>

#include "isa/assignment.hpp"

namespace whystall {

// One architecture's instructions.
struct Decoder {
  // Nothing if `code` does not start with a valid instruction.
  std::optional<Instruction> (*decode)(Bytes code);
  // The length of the instruction that ends where `code` ends.
  std::optional<std::size_t> (*length_of_last)(Bytes code);
  // Whether a conditional branch is taken, given the registers before it.
  bool (*is_taken)(const Instruction& branch, const Registers& registers);
  // Assembly text; empty if there is none.
  std::string (*print)(Bytes code, u64 address);
  Assignments (*assignments)(Bytes code, u64 address);
  CallingConvention convention;
};

Decoder x86_decoder();
Decoder arm64_decoder();

}  // namespace whystall
