#include "code/unwinder.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>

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

// The few operations that compilers use in frame rules, none of which needs more than one value at a time.
std::optional<u64> evaluate(std::span<const Dwarf_Op> operations, const FrameState& frame, std::optional<u64> base,
                            const StackCopy& stack) {
  const auto reg = [&](u64 number) {
    return number < frame.registers.size() ? frame.registers[static_cast<std::size_t>(number)] : std::nullopt;
  };
  std::optional<u64> value;
  for (const Dwarf_Op& operation : operations) {
    switch (operation.atom) {
      case DW_OP_call_frame_cfa: value = base; break;
      case DW_OP_plus_uconst: value = plus(value, operation.number); break;
      case DW_OP_bregx: value = plus(reg(operation.number), operation.number2); break;
      case DW_OP_regx: value = reg(operation.number); break;
      case DW_OP_deref: value = read_word(stack, value); break;
      case DW_OP_stack_value: break;
      default:
        if (operation.atom < DW_OP_breg0 || operation.atom > DW_OP_breg31) return std::nullopt;
        value = plus(reg(operation.atom - u64{DW_OP_breg0}), operation.number);
    }
  }
  return value;
}

std::optional<u64> restore(Dwarf_Frame* rules, std::size_t number, const FrameState& frame, u64 base,
                           const StackCopy& stack) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(rules, static_cast<int>(number), room.data(), &operations, &count) != 0) return std::nullopt;
  if (count == 0) return frame.registers[number];  // no rule: the function has not touched it
  const std::optional<u64> result = evaluate({operations, count}, frame, base, stack);
  const u8 last = operations[count - 1].atom;
  if (last == DW_OP_stack_value || last == DW_OP_regx) return result;
  // In an epilogue, a register that has been popped still has its rule.
  return result && *result < stack.start ? frame.registers[number] : read_word(stack, result);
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

Unwinder::Unwinder(const ElfFile& file) : rules_{dwarf_getcfi_elf(file.handle()), dwarf_cfi_end} {}

std::optional<FrameState> Unwinder::caller(const FrameState& frame, u64 address, const StackCopy& stack) const {
  Dwarf_Frame* found = nullptr;
  if (!rules_ || dwarf_cfi_addrframe(rules_.get(), address, &found) != 0) return caller_by_frame_pointer(frame, stack);
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> rules{found, std::free};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  const auto return_register = static_cast<std::size_t>(dwarf_frame_info(found, nullptr, nullptr, nullptr));
  if (return_register >= frame.registers.size() || dwarf_frame_cfa(found, &operations, &count) != 0)
    return std::nullopt;
  const std::optional<u64> base = evaluate({operations, count}, frame, std::nullopt, stack);
  if (!base) return std::nullopt;

  FrameState caller;
  for (std::size_t number = 0; number < caller.registers.size(); ++number)
    caller.registers[number] = restore(found, number, frame, *base, stack);
  caller.registers[stack_pointer] = base;
  caller.ip = std::exchange(caller.registers[return_register], std::nullopt).value_or(0) & address_bits;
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
