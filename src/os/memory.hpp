#pragma once

#include <sys/types.h>
#include "base/registers.hpp"

namespace whystall {

// Reads another process's memory, as far as it is in RAM. It needs the same rights as ptrace, but stops nothing.
// Touching any other page could wait for swap, a FUSE server or the program's own userfaultfd handler, or read a
// device. The reader remembers which pages are there, so it should not be kept for long.
ReadMemory resident_memory_of(pid_t thread);

// The NUMA node of the page at each address; negative for one that is not in RAM. Nothing is moved or touched.
// Empty where the kernel refuses, as under a container's usual seccomp filter.
std::vector<int> nodes_of_pages(pid_t thread, std::span<const u64> addresses);

}  // namespace whystall
