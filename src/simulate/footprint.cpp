#include "simulate/footprint.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "simulate/caches.hpp"

namespace whystall {
namespace {

// The gaps between sorted addresses add up to the span of their object. A gap far above the rest lies between objects.
double span_of(std::vector<double> gaps) {
  if (gaps.empty()) return line_bytes;
  std::ranges::sort(gaps);
  const double typical = gaps[(gaps.size() - 1) * 9 / 10];
  double sum = 0;
  for (const double gap : gaps) sum += gap <= std::min(16 * typical, 64e9) ? gap : 0;
  return line_bytes + sum * share(gaps.size() + 2, gaps.size());  // the ends lie one gap further out
}

// The addresses are sorted, and of one process.
double span_in(std::span<const DataAddress> addresses, const DataMappings& mappings) {
  std::vector<double> gaps;
  double mapped = 0;
  const DataMapping* before = nullptr;
  std::map<const DataMapping*, int> hits;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const DataMapping* mapping = mapping_at(mappings, addresses[i].process, addresses[i].address);
    const bool is_another = mapping != nullptr && mapping != before;
    mapped += mapping == nullptr ? HUGE_VAL : is_another ? static_cast<double>(mapping->end - mapping->start) : 0;
    const u64 between = is_another && before != nullptr ? mapping->start - before->end : 0;
    if (i > 0) gaps.push_back(static_cast<double>(addresses[i].address - addresses[i - 1].address - between));
    before = mapping;
    ++hits[mapping];
  }
  // A heap of many small mappings has more that no address fell into. Good and Turing's estimate of the part seen.
  constexpr std::size_t many_mappings = 8;
  const auto once = std::ranges::count_if(hits, [](const auto& each) { return each.second == 1; });
  const double seen = hits.size() < many_mappings ? 1 : std::max(1 - share(once, addresses.size()), 0.1);
  return std::min(span_of(std::move(gaps)), mapped) / seen;
}

}  // namespace

double data_footprint(std::vector<DataAddress> addresses, const DataMappings& mappings) {
  for (DataAddress& each : addresses) each.address -= each.address % line_bytes;
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  double largest = 0;
  for (auto first = addresses.begin(); first != addresses.end();) {
    const auto end = std::ranges::upper_bound(addresses, first->process, {}, &DataAddress::process);
    largest = std::max(largest, span_in({std::exchange(first, end), end}, mappings));
  }
  return largest;
}

double footprint_of(const std::set<CodeAddress>& sites, const Evidence& evidence) {
  std::vector<DataAddress> addresses;
  for (const CodeAddress site : sites) {
    if (const auto found = evidence.addresses.find(site); found != evidence.addresses.end())
      append(addresses, found->second.items());
  }
  return data_footprint(std::move(addresses), evidence.mappings);
}

double code_footprint(const SampleCounts& samples) {
  std::map<u64, u64> lines;
  for (const auto& [address, weight] : samples) lines[static_cast<u64>(address) / line_bytes] += weight.samples;
  const auto seen = [&](u64 times) {
    return static_cast<double>(std::ranges::count_if(lines, [&](const auto& line) { return line.second == times; }));
  };
  // Chao's estimate of the number of species.
  return line_bytes * (static_cast<double>(lines.size()) + seen(1) * (seen(1) - 1) / (2 * (seen(2) + 1)));
}

double forgotten_jumps(const SampleCounts& samples, const CoreModel& core) {
  std::map<u64, double> lines;
  double all = 0;
  for (const auto& [address, weight] : samples) {
    lines[static_cast<u64>(address) / line_bytes] += static_cast<double>(weight.samples);
    all += static_cast<double>(weight.samples);
  }
  // Two samples fall into the same line once in so many times, which is the number of lines if all are equally hot.
  double pairs = 2;
  for (const auto& [line, count] : lines) pairs += count * (count - 1);
  return std::max(1 - share(core.branch_targets, all * (all - 1) / pairs), 0.0) * (all > 1 ? 1 : 0);
}

PerLevel levels_beyond(double footprint_bytes, const CacheSizes& caches) {
  const double bytes = std::max(footprint_bytes, 1.0);
  // Data that fits in L2 missed only because the model had not seen it yet.
  if (bytes <= static_cast<double>(caches.l2_bytes)) return {{0, 1, 0, 0}};
  // Past its size L3 fades fast: it is shared, and a sweep evicts each line before its next use.
  const double in_l3 = std::min(std::pow(share(caches.l3_bytes, bytes), 2), 1.0);
  return {{0, 0, in_l3, 1 - in_l3}};
}

}  // namespace whystall
