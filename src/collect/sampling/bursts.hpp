// A burst records the registers at each execution of a few instructions, with hardware breakpoints.
#pragma once

#include "base/problem.hpp"
#include "model/sample.hpp"

namespace whystall {

// Through perf_event_open. The thread is not stopped, and gets no signal.
Expected<Burst> perf_burst(const BurstRequest& request);

// Through ptrace, on a thread that a `Tracer` holds. It ends at the first system call or signal, and gives no hits
// while SIGTRAP is blocked or ignored, since a hit would reset that.
Expected<Burst> ptrace_burst(const BurstRequest& request);

}  // namespace whystall
