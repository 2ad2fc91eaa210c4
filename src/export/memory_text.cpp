#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/strings.hpp"
#include "base/text.hpp"
#include "export/checkup_text.hpp"
#include "export/findings_text.hpp"

namespace whystall {
namespace {

using Ink = Page::Ink;
using Memory = MemoryProfile;

std::string size_text(u64 bytes) { return format_bytes(static_cast<double>(bytes)); }

void heading(Page& page, std::string_view text) {
  page.gap();
  page.paragraph(0, text, Ink::strong);
}

void write_curve(Page& page, const Memory& memory) {
  if (memory.latency.empty()) return;
  heading(page, "Latency of a random load (the bars are logarithmic)");
  const auto [least, most] = std::ranges::minmax(memory.latency, {}, &Memory::Latency::ns);
  for (const Memory::Latency& point : memory.latency) {
    const auto level = std::ranges::find(memory.levels, point.bytes, &Memory::CacheLevel::bytes);
    const bool is_last = &point == &memory.latency.back();
    if ((point.bytes & (point.bytes - 1)) != 0 && level == memory.levels.end() && !is_last && !page.style().verbose)
      continue;
    page.add(fmt::format("{:>10}{:9.1f} ns{:7.0f} cycles  ", size_text(point.bytes), point.ns, point.cycles));
    page.bar(8 + 120 * share(std::log(point.ns / least.ns), std::log(most.ns / least.ns)), Cause::memory);
    if (level != memory.levels.end() || (is_last && !memory.levels.empty()))
      page.add("  " + (is_last ? memory.levels.back() : *level).name, Ink::strong);
    page.end_line();
  }
  page.gap();
  for (const Memory::CacheLevel& level : memory.levels) {
    page.add(fmt::format("{:>10}{:9.1f} ns{:7.0f} cycles  ", level.name, level.ns, level.cycles));
    if (level.bytes > 0) page.add("up to " + size_text(level.bytes));
    if (level.listed_bytes > 0) page.add(fmt::format(" (listed: {})", size_text(level.listed_bytes)), Ink::faint);
    page.end_line();
  }
}

void write_single_core(Page& page, const Memory& memory) {
  if (memory.tlb || memory.misses_in_flight) page.gap();
  if (memory.tlb && memory.tlb->huge_ns) {
    page.paragraph(2,
                   fmt::format("TLB: across {} a load takes {:.0f} ns with small pages and {:.0f} ns with huge ones.",
                               size_text(memory.tlb->bytes), memory.tlb->small_ns, *memory.tlb->huge_ns));
  } else if (memory.tlb) {
    page.paragraph(2, fmt::format("TLB: across {} a load takes {:.0f} ns with small pages.",
                                  size_text(memory.tlb->bytes), memory.tlb->small_ns));
  }
  if (memory.misses_in_flight) {
    page.paragraph(
        2, fmt::format("Misses in flight: a core overlaps {:.0f}, and then needs {:.1f} ns for each.",
                       *memory.misses_in_flight, std::ranges::min(memory.overlap, {}, &Memory::Overlap::ns).ns));
  }
}

void write_bandwidth(Page& page, const Memory& memory) {
  if (memory.bandwidth.empty()) return;
  heading(page, fmt::format("Bandwidth in GB/s, with {}", memory.vectors));
  page.add("   threads", Ink::faint);
  for (const Memory::Bandwidth& each : memory.bandwidth) {
    if (each.threads == memory.bandwidth[0].threads) page.add(fmt::format("{:>14}", each.kind), Ink::faint);
  }
  u64 threads = 0;
  for (const Memory::Bandwidth& each : memory.bandwidth) {
    if (std::exchange(threads, each.threads) != each.threads) page.end_line(), page.add(fmt::format("{:10}", threads));
    page.add(fmt::format("{:14.1f}", each.gb_per_s));
  }
  page.end_line();
}

void write_loaded(Page& page, const Memory& memory) {
  if (memory.loaded.empty()) return;
  heading(page, "Latency while the other CPUs read");
  for (const Memory::Loaded& point : memory.loaded) {
    page.add(fmt::format("{:10.1f} GB/s{:7.0f} ns  ", point.gb_per_s, point.ns));
    page.bar(100 * point.ns / std::ranges::max(memory.loaded, {}, &Memory::Loaded::ns).ns, Cause::memory).end_line();
  }
}

void write_transfers(Page& page, const Memory& memory) {
  if (memory.core_to_core.empty()) return;
  heading(page, "Core to core: getting a cache line that another CPU has just written");
  const double most_ns = std::ranges::max(memory.core_to_core, {}, &Memory::Transfer::ns).ns;
  for (const Memory::Transfer& each : memory.core_to_core) {
    page.add(fmt::format("{:>15}{:7.0f} ns  ", fmt::format("CPU {} and {}", each.from_cpu, each.to_cpu), each.ns));
    page.bar(100 * share(each.ns, most_ns), Cause::sync).end_line();
  }
}

void write_numa(Page& page, const Memory& memory) {
  if (memory.numa.empty()) return;
  std::set<int> rows;
  for (const Memory::Route& route : memory.numa) rows.insert(route.cpu_node);
  heading(page, "NUMA: ns and GB/s read, from each node's CPUs to each node's memory");
  std::string titles(12, ' ');
  for (const Memory::Route& route : memory.numa)
    titles += route.cpu_node == *rows.begin() ? fmt::format("{:>14}", fmt::format("memory {}", route.memory_node)) : "";
  page.whole_line(titles);
  for (const int row : rows) {
    std::string line = fmt::format("  CPUs of {:<2}", row);
    for (const Memory::Route& route : memory.numa) {
      if (route.cpu_node == row)
        line += route.ns && route.gb_per_s ? fmt::format("{:7.0f}{:7.1f}", *route.ns, *route.gb_per_s)
                                           : fmt::format("{:>14}", "-");
    }
    page.whole_line(line);
  }
}

void write_prefetch(Page& page, const Memory& memory) {
  if (memory.prefetch.empty()) return;
  heading(page, "Prefetch distance, for a loop with one miss to DRAM in each turn");
  for (const Memory::Prefetch& each : memory.prefetch) {
    page.add(fmt::format("  a turn of {:>4g} ns ({:3.0f} cycles): ", each.loop_ns, each.loop_ns * memory.core_hz / 1e9))
        .add(fmt::format("{:3} ahead", each.distance), Ink::strong);
    if (each.floor_ns) page.add(fmt::format(", and it will take {:.1f} ns", *each.floor_ns), Ink::faint);
    page.end_line();
  }
  page.paragraph(2, "Somewhat more does no harm. `whystall compare -L` finds the best for a program.", Ink::faint);
}

}  // namespace

std::string memory_text(const Memory& memory, const TerminalStyle& style) {
  Page page{style};
  page.paragraph(0, fmt::format("{} at {:.2f} GHz", memory.cpu, memory.core_hz / 1e9));
  for (const auto write : {write_curve, write_single_core, write_bandwidth, write_loaded, write_transfers, write_numa})
    write(page, memory);
  if (!memory.findings.empty()) page.gap();
  for (const Finding& finding : memory.findings) write_finding(page, finding);
  write_prefetch(page, memory);
  return page.text();
}

}  // namespace whystall
