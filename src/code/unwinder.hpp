// Finds callers from call-frame information, so no frame pointers are needed.
#pragma once

#include "base/registers.hpp"
#include "code/elf_file.hpp"

struct Dwarf_CFI_s;

namespace whystall {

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

class Unwinder {
 public:
  explicit Unwinder(const ElfFile& file);

  // The caller of the frame whose instruction is at `address` in this file.
  [[nodiscard]] std::optional<FrameState> caller(const FrameState& frame, u64 address, const StackCopy& stack) const;

 private:
  std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> rules_;
};

// For code with no call-frame information, such as a JIT compiler's.
std::optional<FrameState> caller_by_frame_pointer(const FrameState& frame, const StackCopy& stack);

}  // namespace whystall
