// Top-down's shares of the slots, as the kernel and Intel name them. Share N is event 0 with unit mask 0x80 + N.
#pragma once

#include <array>
#include <string_view>

namespace whystall {

struct SlotShare {
  std::string_view kernel_name;
  std::string_view intel_name;
};

inline constexpr auto slot_shares =
    std::to_array<SlotShare>({{"topdown-retiring", "perf_metrics.retiring"},
                              {"topdown-bad-spec", "perf_metrics.bad_speculation"},
                              {"topdown-fe-bound", "perf_metrics.frontend_bound"},
                              {"topdown-be-bound", "perf_metrics.backend_bound"},
                              {"topdown-heavy-ops", "perf_metrics.heavy_operations"},
                              {"topdown-br-mispredict", "perf_metrics.branch_mispredicts"},
                              {"topdown-fetch-lat", "perf_metrics.fetch_latency"},
                              {"topdown-mem-bound", "perf_metrics.memory_bound"}});

}  // namespace whystall
