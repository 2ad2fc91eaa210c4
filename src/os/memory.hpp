#pragma once

#include <sys/types.h>
#include "base/registers.hpp"

namespace whystall {

// Reads another process's memory, as far as it is in RAM. It needs the same rights as ptrace, but stops nothing.
// Touching any other page could wait for swap, a FUSE server or the program's own userfaultfd handler, or read a
// device. The reader remembers which pages are there, so it should not be kept for long.
ReadMemory resident_memory_of(pid_t thread);

}  // namespace whystall
