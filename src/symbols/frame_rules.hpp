// One step of unwinding: from the registers of a frame to those of its caller.
#pragma once

#include <memory>
#include "base/registers.hpp"
#include "symbols/elf_file.hpp"

struct Dwarf_CFI_s;

namespace whystall {

// The top of a thread's stack, as a sample copied it.
struct StackCopy {
  u64 start = 0;
  Bytes bytes;
};

// Registers by their DWARF numbers, as far as they are known.
struct FrameState {
  std::array<std::optional<u64>, 33> registers;
  u64 ip = 0;
};

FrameState innermost_frame(const Registers& registers, bool all_registers);

// Where a function keeps one value of its caller's: a register or the CFA, plus an offset.
struct ValueRule {
  static constexpr u8 from_cfa = 0xFE;  // the canonical frame address: the stack pointer before the call
  static constexpr u8 unsupported = 0xFF;

  u8 number = 0;  // of the register that it restores
  u8 base = unsupported;
  bool is_indirect = false;  // the sum is read from the stack, and `second_offset` is added to that
  bool is_address = false;   // the result says where the value was saved
  std::int32_t offset = 0;
  std::int32_t second_offset = 0;
};

// The call-frame information for one instruction, in a form that is quick to apply again and again.
struct FrameRules {
  ValueRule cfa;
  std::vector<ValueRule> saved;  // other registers are unchanged
  std::size_t return_register = 0;
};

// The .eh_frame section of a file.
class CallFrameInfo {
 public:
  explicit CallFrameInfo(ElfFile file);

  // Nothing if it does not describe the code at that offset in the file.
  [[nodiscard]] std::optional<FrameRules> rules_at(u64 offset) const;

 private:
  ElfFile file_;
  std::vector<Segment> segments_;
  std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> table_;
};

// Both give nothing at the outermost frame, or where the copy of the stack ends.
std::optional<FrameState> caller_by_rules(const FrameState& frame, const FrameRules& rules, const StackCopy& stack);
// For code with no call-frame information, such as a JIT compiler's.
std::optional<FrameState> caller_by_frame_pointer(const FrameState& frame, const StackCopy& stack);

}  // namespace whystall
