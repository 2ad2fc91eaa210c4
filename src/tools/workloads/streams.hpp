// Loops that move memory as fast as the CPU can.
#pragma once

#include <string_view>

#include "base/numbers.hpp"

namespace whystall {

// `size` is a multiple of 4 KiB, and both are aligned to that. Reads and writes use only `to`.
using Stream = void (*)(u8* to, const u8* from, std::size_t size);

struct Streams {
  std::string_view vectors;
  Stream read = nullptr;
  Stream write = nullptr;
  Stream copy = nullptr;
  Stream non_temporal = nullptr;  // null where there is none
};

// With the widest vectors that this CPU has.
Streams widest_streams();

}  // namespace whystall
