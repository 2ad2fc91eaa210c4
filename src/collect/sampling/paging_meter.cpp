#include "collect/sampling/paging_meter.hpp"

#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

u64 huge_bytes_of(pid_t process) {
  const std::string sums = read_or_empty(process_file(process, "smaps_rollup"));
  u64 bytes = 0;
  for (const char* key : {"AnonHugePages", "ShmemPmdMapped", "Shared_Hugetlb", "Private_Hugetlb"}) {
    const std::vector<std::string_view> value = words(field(sums, key).value_or(""));
    bytes += value.empty() ? 0 : parse_integer(value[0]).value_or(0) * kib;
  }
  return bytes;
}

}  // namespace

void PagingMeter::look(const TaskTree& tree, bool is_measuring, double now, Paging& paging) {
  std::map<ThreadId, Seen> seen;
  std::pair<u64, pid_t> largest;
  // A process that was running before has faults that are not ours to count.
  const bool counts = is_measuring && !std::exchange(skips_first_look_, false);
  for (const auto& [id, task] : tree.tasks()) {
    const Seen before = seen_[id];
    const u64 resident_bytes = id.thread == id.process && is_measuring ? task.status.resident_bytes : 0;
    const Seen& now_seen = seen[id] = {task.status.faults, std::max(before.peak_bytes, resident_bytes)};
    if (counts) paging.faults += now_seen.faults - std::min(before.faults, now_seen.faults);
    peak_bytes_ += now_seen.peak_bytes - before.peak_bytes;
    largest = std::max(largest, {resident_bytes, id.process});
  }
  seen_ = std::move(seen);
  paging.resident_bytes = std::max(paging.resident_bytes, peak_bytes_);
  // To count huge pages the kernel walks the page tables, at about 4 ms a GiB. So it is asked ever more seldom.
  constexpr u64 least_bytes = 8 * mib;
  constexpr u64 most_bytes = 16 * 1024 * mib;
  if (now < huge_due_s_ || largest.first < least_bytes || largest.first > most_bytes) return;
  huge_due_s_ = now + (huge_gap_s_ *= 2);
  paging.huge_bytes = std::max(paging.huge_bytes, huge_bytes_of(largest.second));
}

}  // namespace whystall
