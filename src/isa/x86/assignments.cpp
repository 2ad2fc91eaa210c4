#include "isa/assignment.hpp"
#include "isa/x86/zydis.hpp"

namespace whystall {
namespace x86 {
namespace {

u8 id_of(const ZydisDecodedOperand& operand) {
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return memory_word;
  const u8 id = operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? register_id(operand.reg.value) : no_register;
  return id < first_vector_register ? id : no_register;
}

bool is_constant(const ZydisDecodedOperand& operand) { return operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE; }
i64 constant_in(const ZydisDecodedOperand& operand) { return is_constant(operand) ? operand.imm.value.s : 0; }
i64 negated(i64 number) { return static_cast<i64>(-static_cast<u64>(number)); }

std::optional<Assignment> assignment_of(const Decoded& decoded) {
  using Kind = Assignment::Kind;
  const auto& [to, from, third] = std::tie(decoded.storage[0], decoded.storage[1], decoded.storage[2]);
  const u8 result = id_of(to);
  const u8 input = id_of(from);
  const i64 constant = constant_in(from);
  if (decoded.instruction.meta.category == ZYDIS_CATEGORY_CMOV)
    return Assignment{result, {result}, {input}, 0, false, Kind::choice};
  switch (decoded.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
      return input != no_register || is_constant(from) ? std::optional{Assignment{result, {input}, {}, constant}}
                                                       : std::nullopt;
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_MOVSXD: return Assignment{result, {input}, {}, 0, true};
    case ZYDIS_MNEMONIC_ADD: return Assignment{result, {result}, {input}, constant};
    case ZYDIS_MNEMONIC_SUB: return Assignment{result, {result}, {input, -1}, negated(constant)};
    case ZYDIS_MNEMONIC_AND: return Assignment{result, {input}, {}, constant, false, Kind::mask};
    case ZYDIS_MNEMONIC_INC: return Assignment{result, {result}, {}, 1};
    case ZYDIS_MNEMONIC_DEC: return Assignment{result, {result}, {}, -1};
    case ZYDIS_MNEMONIC_NEG: return Assignment{result, {result, -1}};
    case ZYDIS_MNEMONIC_XOR: return result == input ? std::optional{Assignment{result}} : std::nullopt;
    case ZYDIS_MNEMONIC_SHL:
      return constant > 0 && constant < 32 ? std::optional{Assignment{result, {result, i64{1} << constant}}}
                                           : std::nullopt;
    case ZYDIS_MNEMONIC_IMUL:
      if (decoded.instruction.operand_count_visible == 3) return Assignment{result, {input, constant_in(third)}};
      if (decoded.instruction.operand_count_visible == 1) return std::nullopt;
      return Assignment{result, {result}, {input}, 0, false, Kind::product};
    case ZYDIS_MNEMONIC_LEA: {
      const MemoryOperand sum = address_of(from, decoded.instruction.length);
      const bool is_relative = sum.from == MemoryOperand::Base::instruction;
      return Assignment{result, {is_relative ? own_address : sum.base}, {sum.index, sum.scale}, sum.displacement};
    }
    default: return std::nullopt;
  }
}

}  // namespace
}  // namespace x86

Assignments x86_assignments(Bytes code, u64 /*address*/) {
  const std::optional<x86::Decoded> decoded = x86::decode(code);
  if (!decoded || decoded->instruction.operand_count < 2) return {};
  const ZydisInstructionCategory category = decoded->instruction.meta.category;
  if (category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP)
    return {{x86::rsp, {x86::rsp}, {}, category == ZYDIS_CATEGORY_PUSH ? -8 : 8}};
  std::optional<Assignment> found = x86::assignment_of(*decoded);
  if (!found || found->result == no_register || decoded->storage[0].size < 32) return {};
  found->is_narrow = found->is_narrow || decoded->storage[0].size < 64;
  return {*found};
}

}  // namespace whystall
