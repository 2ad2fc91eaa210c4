// Hardware breakpoints and quick timers through perf_event_open. The thread is not stopped, and gets no signal.
#pragma once

#include <linux/perf_event.h>
#include "base/problem.hpp"
#include "model/sample.hpp"

namespace whystall {

// Takes a sample each time that the instruction at `address` is about to run. It starts disabled.
perf_event_attr breakpoint_attributes(u64 address);

// Records the registers at each execution of a few instructions.
Expected<Burst> take_burst(const BurstRequest& request);

// Records the registers at a few quick ticks of a timer. It gives fewer if the thread does not run for that long.
std::vector<Registers> take_ticks(ThreadId id, double period_s, std::size_t count);

}  // namespace whystall
