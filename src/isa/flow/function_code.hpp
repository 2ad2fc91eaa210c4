// A function's instructions, and the ways from one to another.
#pragma once

#include "isa/decoder.hpp"

namespace whystall {

struct FunctionCode {
  struct Item {
    u64 address = 0;
    Instruction instruction;
    Assignments assignments;
    bool starts_block = false;
    std::vector<u32> comes_from{};  // of a block's start: the items that lead to it
  };

  std::vector<Item> items;
  CallingConvention convention;

  // The first that starts at the address or after it.
  [[nodiscard]] u32 item_from(u64 address) const;
  // The one that holds the address.
  [[nodiscard]] std::optional<u32> item_at(u64 address) const;
};

// `code` starts at the function's entry, which is at `address`. It is read up to the first byte that is no instruction.
FunctionCode read_function(Bytes code, u64 address, const Decoder& decoder);

}  // namespace whystall
