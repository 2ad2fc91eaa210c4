#include "machine/core_model.hpp"

#include <algorithm>

#include "base/table.hpp"
#include "base/text.hpp"
#include "data/cores.hpp"
#include "machine/machine.hpp"

namespace whystall {
namespace {

bool matches(const Record& row, const CpuIdentity& cpu) {
  const std::vector<int> models = parse_number_list(value_of(row, "models")).value_or(std::vector<int>{});
  return value_of(row, "vendor") == cpu.vendor &&
         parse_integer(value_of(row, "family")).value_or(cpu.family) == cpu.family &&
         (models.empty() || std::ranges::count(models, static_cast<int>(cpu.model)) > 0);
}

CacheSizes with_usual_sizes(CacheSizes caches) {
  if (caches.l2_bytes == 0) caches = {caches.code_bytes, caches.l1_bytes, mib, 32 * mib};
  if (caches.code_bytes == 0) caches.code_bytes = 32 * kib;
  if (caches.l1_bytes == 0) caches.l1_bytes = 32 * kib;
  return caches;
}

}  // namespace

CoreModel core_model(const CpuIdentity& cpu, const CacheSizes& caches) {
  const std::vector<Record> rows = parse_records(data::cores);
  const auto match = std::ranges::find_if(rows, [&](const Record& row) { return matches(row, cpu); });
  Record row = match == rows.end() ? Record{} : *match;
  row.insert(rows.front().begin(), rows.front().end());
  const auto count = [&](std::string_view key) { return parse_integer<std::size_t>(value_of(row, key)).value_or(0); };
  const auto cycles = [&](std::string_view key) { return static_cast<double>(count(key)); };
  return {.name = row["name"],
          .validated = row["validated"] == "yes",
          .width = count("width"),
          .window = count("window"),
          .scheduler = count("scheduler"),
          .loads_per_cycle = count("loads-per-cycle"),
          .stores_per_cycle = count("stores-per-cycle"),
          .store_queue = count("store-queue"),
          .misses_in_flight = count("misses-in-flight"),
          .predictor_entries = count("predictor-entries"),
          .mispredict = cycles("mispredict"),
          .latency = {{cycles("l1"), cycles("l2"), cycles("l3"), cycles("dram")}},
          .vector = cycles("vector"),
          .floating = cycles("floating"),
          .divide = cycles("divide"),
          .locked = cycles("locked"),
          .locks_drain = row["locks-drain"] == "yes",
          .spin = cycles("spin"),
          .caches = with_usual_sizes(caches)};
}

}  // namespace whystall
