// Two kernels so short that they can run while a thread is held.
#pragma once

namespace whystall {

struct CoreState {
  double clock_hz = 0;  // from a chain of additions; the TSC ticks at another rate
  double nops = 0;      // a cycle
};

// Of the core that the caller is on. It takes about 20 microseconds. Zeros on architectures without a decoder.
CoreState probe_core();

// For spin loops: leaves the core to its SMT sibling for a moment.
inline void relax_core() {
#if defined(__x86_64__)
  asm volatile("pause; pause; pause; pause");
#endif
}

}  // namespace whystall
