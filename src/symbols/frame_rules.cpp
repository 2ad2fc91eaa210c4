#include "symbols/frame_rules.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <cstdlib>
#include <utility>

namespace whystall {
namespace {

#if defined(__x86_64__)
constexpr std::array<u8, 16> dwarf_numbers{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr std::size_t frame_pointer = 6;
constexpr std::size_t stack_pointer = 7;
#else
constexpr std::array<u8, 32> dwarf_numbers{0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                           16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
constexpr std::size_t frame_pointer = 29;
constexpr std::size_t stack_pointer = 31;
#endif

// Pointer authentication signs a return address in the bits above these.
constexpr u64 address_bits = (u64{1} << 48) - 1;

std::optional<u64> read_word(const StackCopy& stack, std::optional<u64> address) {
  if (!address || stack.bytes.size() < sizeof(u64) || *address - stack.start > stack.bytes.size() - sizeof(u64))
    return std::nullopt;
  return load<u64>(&stack.bytes[static_cast<std::size_t>(*address - stack.start)]);
}

std::optional<u64> plus(std::optional<u64> value, u64 offset) {
  return value ? std::optional{*value + offset} : std::nullopt;
}

// Covers the few DWARF operations that compilers and hand-written assembly use in frame rules.
ValueRule compile(std::span<const Dwarf_Op> operations) {
  ValueRule rule{.is_address = true};
  const auto start_from = [&](u64 number, u64 offset) {
    rule.base = number < FrameState{}.registers.size() ? static_cast<u8>(number) : ValueRule::unsupported;
    rule.offset = static_cast<std::int32_t>(offset);
  };
  for (const Dwarf_Op& operation : operations) {
    const u8 atom = operation.atom;
    if (atom == DW_OP_call_frame_cfa) {
      rule.base = ValueRule::from_cfa;
    } else if (atom == DW_OP_plus_uconst) {
      std::int32_t& sum = rule.is_indirect ? rule.second_offset : rule.offset;
      sum = static_cast<std::int32_t>(static_cast<u64>(sum) + operation.number);
    } else if (atom == DW_OP_bregx || atom == DW_OP_regx) {
      start_from(operation.number, atom == DW_OP_bregx ? operation.number2 : 0);
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
      start_from(atom - u64{DW_OP_breg0}, operation.number);
    } else if (atom != DW_OP_stack_value && (atom != DW_OP_deref || std::exchange(rule.is_indirect, true))) {
      return {};
    }
    rule.is_address = atom != DW_OP_stack_value && atom != DW_OP_regx;
  }
  return rule;
}

std::optional<u64> apply(const ValueRule& rule, const FrameState& frame, std::optional<u64> cfa,
                         const StackCopy& stack) {
  if (rule.base == ValueRule::unsupported) return std::nullopt;
  const std::optional<u64> sum =
      plus(rule.base == ValueRule::from_cfa ? cfa : frame.registers[rule.base], static_cast<u64>(rule.offset));
  return rule.is_indirect ? plus(read_word(stack, sum), static_cast<u64>(rule.second_offset)) : sum;
}

}  // namespace

FrameState innermost_frame(const Registers& registers, bool all_registers) {
  FrameState frame;
  frame.ip = registers.ip;
  for (std::size_t i = 0; i < dwarf_numbers.size(); ++i) {
    if (all_registers || i == native_stack_pointer) frame.registers[dwarf_numbers[i]] = registers.general[i];
  }
  return frame;
}

CallFrameInfo::CallFrameInfo(ElfFile file)
    : file_{std::move(file)}, segments_{file_.segments()}, table_{dwarf_getcfi_elf(file_.handle()), dwarf_cfi_end} {}

std::optional<FrameRules> CallFrameInfo::rules_at(u64 offset) const {
  const std::optional<u64> address = address_in(segments_, offset);
  Dwarf_Frame* found = nullptr;
  if (!address || !table_ || dwarf_cfi_addrframe(table_.get(), *address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner{found, std::free};
  FrameRules rules;
  rules.return_register = static_cast<std::size_t>(dwarf_frame_info(found, nullptr, nullptr, nullptr));
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(found, &operations, &count) == 0) rules.cfa = compile({operations, count});
  for (u8 number = 0; number < static_cast<u8>(FrameState{}.registers.size()); ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (number != stack_pointer && dwarf_frame_register(found, number, room.data(), &operations, &count) == 0 &&
        count > 0)
      rules.saved.emplace_back(compile({operations, count})).number = number;
  }
  rules.saved.shrink_to_fit();
  return rules;
}

std::optional<FrameState> caller_by_rules(const FrameState& frame, const FrameRules& rules, const StackCopy& stack) {
  const std::optional<u64> cfa = apply(rules.cfa, frame, std::nullopt, stack);
  if (!cfa || rules.return_register >= frame.registers.size()) return std::nullopt;
  FrameState caller = frame;
  for (const ValueRule& rule : rules.saved) {
    const std::optional<u64> result = apply(rule, frame, cfa, stack);
    // In an epilogue, a register that has been popped still has its rule, which points below the stack.
    const bool is_popped = rule.is_address && result && *result < stack.start;
    if (!is_popped) caller.registers[rule.number] = rule.is_address ? read_word(stack, result) : result;
  }
  caller.registers[stack_pointer] = cfa;
  caller.ip = std::exchange(caller.registers[rules.return_register], std::nullopt).value_or(0) & address_bits;
  return caller.ip == 0 ? std::nullopt : std::optional{caller};
}

std::optional<FrameState> caller_by_frame_pointer(const FrameState& frame, const StackCopy& stack) {
  const std::optional<u64> record = frame.registers[frame_pointer];
  const std::optional<u64> return_address = read_word(stack, plus(record, sizeof(u64)));
  if (!return_address || record < frame.registers[stack_pointer]) return std::nullopt;
  FrameState caller;
  caller.ip = *return_address & address_bits;
  caller.registers[frame_pointer] = read_word(stack, record);
  caller.registers[stack_pointer] = plus(record, 2 * sizeof(u64));
  return caller;
}

}  // namespace whystall
