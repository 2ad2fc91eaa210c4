#pragma once

#include "machine/machine.hpp"

namespace whystall {

// A row of data/cores.txt, with the machine's cache sizes. Times are in core cycles.
struct CoreModel {
  std::string name;
  bool validated = false;
  std::size_t width = 0;
  std::size_t window = 0;
  std::size_t scheduler = 0;
  std::size_t loads_per_cycle = 0;
  std::size_t stores_per_cycle = 0;
  std::size_t store_queue = 0;
  std::size_t misses_in_flight = 0;
  std::size_t predictor_entries = 0;
  double mispredict = 0;
  PerLevel latency;
  double vector = 0;
  double floating = 0;
  double divide = 0;
  double locked = 0;
  bool locks_drain = true;  // a locked operation waits for all that came before it
  double spin = 0;
  CacheSizes caches;  // usual sizes stand in for those that the machine does not give
};

CoreModel core_model(const CpuIdentity& cpu, const CacheSizes& caches);

}  // namespace whystall
