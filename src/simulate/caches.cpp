#include "simulate/caches.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

namespace whystall {

Cache::Cache(u64 bytes, std::size_t sets)
    : sets_{std::bit_floor(std::max<std::size_t>(sets, 1))},
      ways_{std::max<std::size_t>(static_cast<std::size_t>(bytes / line_bytes) / sets_, 1)},
      lines_(sets_ * ways_) {}

Cache::Lookup Cache::access(u64 line) {
  u64* set = &lines_[(static_cast<std::size_t>(line) & (sets_ - 1)) * ways_];
  const u64 wanted = line + 1;  // 0 is an empty way
  u64 displaced = wanted;
  for (std::size_t way = 0; way < ways_; ++way) {
    std::swap(displaced, set[way]);
    if (displaced == wanted) return Lookup::hit;
  }
  return displaced == 0 && !is_filled_ ? Lookup::cold : Lookup::miss;
}

bool StreamDetector::foresees(u64 instruction, u64 line) {
  constexpr i64 longest_stride = 32;  // prefetchers stay within a page, so longer ones gain little
  Stride& stride = strides_[static_cast<std::size_t>(scramble(instruction)) % strides_.size()];
  const u64 step = line - std::exchange(stride.line, line);
  const bool steady = step == std::exchange(stride.step, step) && std::abs(static_cast<i64>(step)) <= longest_stride;

  for (Run& run : runs_) {
    if (line - run.line + 2 > 4) continue;
    run = {line, run.length + 1};
    return steady || run.length >= 2;
  }
  runs_[oldest_run_++ % runs_.size()] = {line, 0};
  return steady;
}

}  // namespace whystall
