// Zydis's view of an instruction, shared by the x86-64 decoder and the replayer.
#pragma once

#include <Zydis/Zydis.h>

#include "isa/instruction.hpp"

namespace whystall::x86 {

enum GeneralRegister : u8 { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi };

struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> storage;

  [[nodiscard]] std::span<const ZydisDecodedOperand> operands() const {
    return {storage.data(), instruction.operand_count};
  }
};

std::optional<Decoded> decode(Bytes code);
Instruction classify(const Decoded& decoded);
// Our number for a register, or `no_register` if we do not follow it.
u8 register_id(ZydisRegister reg);
// The address fields of a memory operand, also of one that is only computed.
MemoryOperand address_of(const ZydisDecodedOperand& operand, u8 instruction_length);
bool condition_holds(u8 condition, u64 flags, u64 count_register);

}  // namespace whystall::x86
