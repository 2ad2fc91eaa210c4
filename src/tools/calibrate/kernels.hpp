// Short loops whose speed is one figure of data/cores.txt.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/numbers.hpp"

namespace whystall {

struct Kernel {
  std::string key;
  // Runs for some microseconds, and returns how many operations that were.
  std::function<double()> run;
  bool is_rate = false;             // the figure is operations a cycle, and not cycles an operation
  std::string less{};               // the key of a kernel that does the same without the cost in question
  std::function<void()> prepare{};  // untimed
};

// Those that are written in assembly; none on other architectures than x86-64 and arm64. `scratch` is zeroed, starts
// at a page, and holds `scratch_bytes`.
constexpr std::size_t scratch_bytes = 256 * kib;
std::vector<Kernel> core_kernels(u8* scratch);

// Takes a line out of all caches.
void flush_line(const void* address);

}  // namespace whystall
