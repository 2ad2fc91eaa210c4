// Why the kernel refused a counter, and the smallest change that helps.
#pragma once

#include <linux/perf_event.h>

#include "machine/surroundings.hpp"
#include "model/result.hpp"

namespace whystall {

struct Refusal {
  int error = 0;
  perf_event_attr attributes{};
  const Pmu* pmu = nullptr;
  bool is_core = false;
  bool is_cpu_wide = false;
  bool is_attached = false;
};

Finding explain_refusal(const Refusal& refusal, const Platform& platform, const Surroundings& surroundings);
Finding explain_no_pmu(const Platform& platform, const Surroundings& surroundings);
// That only user mode was counted.
Finding explain_user_only(const Machine& machine);

}  // namespace whystall
