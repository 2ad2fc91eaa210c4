// Stopping a thread can make its system call fail with EINTR, or transfer less than it would have.
// These functions undo that, on x86-64, so that the program sees no difference.
#pragma once

#include <sys/types.h>

#include <optional>

#include "base/numbers.hpp"

namespace whystall::trace {

// Makes the kernel restart a call that returned EINTR, unless a signal handler runs first.
void restart_interrupted_call(pid_t thread);

struct ShortTransfer {
  long call = 0;
  u64 done = 0;
};

// If the thread has just left a transfer early, sets it up to repeat the call for the remainder.
// It must then be traced until one of the two functions below has run.
std::optional<ShortTransfer> begin_remainder(pid_t thread);
// At the exit of the repeated call: makes both calls look like one.
void finish_remainder(pid_t thread, const ShortTransfer& transfer);
// Before the entry of the repeated call: restores the first call's result.
void cancel_remainder(pid_t thread, const ShortTransfer& transfer);

}  // namespace whystall::trace
