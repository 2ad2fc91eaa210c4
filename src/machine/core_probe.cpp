#include "machine/core_probe.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace whystall {

#if defined(__x86_64__) || defined(__aarch64__)
namespace {

constexpr double unrolled = 64;

// The clock's own cost cancels out between a short try and a long one.
double seconds_each(int rounds, auto body) {
  const auto least_s = [&](int count) {
    double best_s = 1;
    for (int attempt = 0; attempt < 2; ++attempt) {
      const double start_s = now_s();
      for (int round = 0; round < count; ++round) body();
      best_s = std::min(best_s, now_s() - start_s);
    }
    return best_s;
  };
  const double short_s = least_s(1);
  return std::max(least_s(rounds + 1) - short_s, 1e-9) / (rounds * unrolled);
}

}  // namespace

CoreState probe_core() {
  unsigned long sum = 0;
  // The operand is a register, since some cores add constants in no time.
  const double cycle_s = seconds_each(200, [&] {
#if defined(__x86_64__)
    asm volatile(".rept 64\n add %1, %0\n .endr" : "+r"(sum) : "r"(1UL) : "cc");
#else
    asm volatile(".rept 64\n add %0, %0, %1\n .endr" : "+r"(sum) : "r"(1UL));
#endif
  });
  const double nop_s = seconds_each(400, [] {
#if defined(__x86_64__)
    asm volatile(".rept 64\n nopl (%%rax)\n .endr" :::);  // one-byte no-ops overflow the micro-op cache
#else
    asm volatile(".rept 64\n nop\n .endr");
#endif
  });
  return {1 / cycle_s, cycle_s / nop_s};
}
#else
CoreState probe_core() { return {}; }
#endif

}  // namespace whystall
