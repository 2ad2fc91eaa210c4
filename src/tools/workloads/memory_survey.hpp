// All of `whystall memory`.
#pragma once

#include <functional>

#include "machine/platform.hpp"
#include "model/checkup.hpp"

namespace whystall {

constexpr std::string_view survey_parts = "latency tlb overlap bandwidth loaded cores numa";

struct SurveyOptions {
  std::string parts{survey_parts};
  std::optional<u64> largest_bytes;
  std::vector<int> threads;  // the counts for bandwidth; else 1, 2, 4 and so on
  std::vector<double> loops_ns{2, 5, 10, 20, 50, 100};
  double pace = 1;  // what the times are multiplied by
  std::function<void(std::string_view)> on_progress;
};

Expected<MemoryProfile> survey_memory(const Platform& platform, const SurveyOptions& options);
// Large enough to defeat one core's caches, if the memory allows.
std::size_t beyond_caches(const CacheSizes& caches);
std::size_t chain_stride(const Platform& platform);

}  // namespace whystall
