// Stopping a thread can make its system call fail with EINTR, or transfer less than it would have.
// These functions undo that, on x86-64, so that the program sees no difference.
#pragma once

#include <sys/types.h>

#include <deque>
#include <optional>

#include "base/numbers.hpp"

namespace whystall::trace {

#if defined(__x86_64__)
constexpr bool repairs_calls = true;
#else
constexpr bool repairs_calls = false;
#endif

// Makes the kernel restart a call that returned EINTR, unless a signal handler runs first.
void restart_interrupted_call(pid_t thread);

// What a transfer that was cut short has left to do.
struct Remainder {
  struct Piece {
    u64 address = 0;
    u64 size = 0;
  };

  std::vector<u8> registers;  // as the first call left them
  u64 done = 0;
  std::deque<Piece> pieces;
};

// If the thread has just left a transfer early, sets it up to make a call for the first piece that is left.
// It must then be traced through its system calls until `end_remainder`.
std::optional<Remainder> begin_remainder(pid_t thread);
// At the exit of such a call: counts its result, and says whether it has set up another.
bool continue_remainder(pid_t thread, Remainder& remainder);
// Makes all the calls look like the first one.
void end_remainder(pid_t thread, const Remainder& remainder);

}  // namespace whystall::trace
