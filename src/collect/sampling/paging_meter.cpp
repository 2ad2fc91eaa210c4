#include "collect/sampling/paging_meter.hpp"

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
  std::map<ThreadId, u64> faults;
  u64 resident_bytes = 0;
  std::pair<u64, pid_t> largest;
  for (const auto& [id, task] : tree.tasks()) {
    faults.emplace_hint(faults.end(), id, task.status.faults);
    if (is_measuring) paging.faults += task.status.faults - std::min(faults_[id], task.status.faults);
    if (id.thread != id.process) continue;
    resident_bytes += task.status.resident_bytes;
    largest = std::max(largest, {task.status.resident_bytes, id.process});
  }
  faults_ = std::move(faults);
  if (!is_measuring) return;
  paging.resident_bytes = std::max(paging.resident_bytes, resident_bytes);
  // To count huge pages the kernel walks the page tables, at about 4 ms a GiB. So it is asked ever more seldom.
  constexpr u64 least_bytes = 8 * mib;
  constexpr u64 most_bytes = 16 * 1024 * mib;
  if (now < huge_due_s_ || largest.first < least_bytes || largest.first > most_bytes) return;
  huge_due_s_ = now + (huge_gap_s_ *= 2);
  paging.huge_bytes = std::max(paging.huge_bytes, huge_bytes_of(largest.second));
}

}  // namespace whystall
