#include "pmu/metrics/figures.hpp"

#include <algorithm>

namespace whystall {
namespace {

using Form = Figure::Form;

struct Share {
  std::string_view role, whole, unit;
  Form form = Form::percent;
};

constexpr auto shares = std::to_array<Share>({
    {"stalled-cycles-frontend", "cycles", "frontend cycles idle"},
    {"stalled-cycles-backend", "cycles", "backend cycles idle"},
    {"stalled-cycles-memory", "cycles", "memory cycles idle"},
    {"stalled-cycles-l2", "cycles", "L2 cycles idle"},
    {"stalled-cycles-l2-miss", "cycles", "L3+DRAM cycles idle"},
    {"stalled-cycles-l3", "cycles", "L3 cycles idle"},
    {"stalled-cycles-dram", "cycles", "DRAM cycles idle"},
    {"branch-misses", "branches", "of all branches"},
    {"cache-misses", "cache-references", "of all cache refs", Form::fine_percent},
    {"L1-dcache-load-misses", "L1-dcache-loads", "of all L1-dcache accesses"},
    {"L1-icache-load-misses", "L1-icache-loads", "of all L1-icache accesses"},
    {"dTLB-load-misses", "dTLB-loads", "of all dTLB cache accesses"},
    {"iTLB-load-misses", "iTLB-loads", "of all iTLB cache accesses"},
    {"LLC-load-misses", "LLC-loads", "of all LL-cache accesses"},
});

bool is_usable(const Count& row) { return row.value && !row.is_suspect; }

std::optional<double> ratio(const Count& row, std::optional<double> whole, double factor = 1) {
  return is_usable(row) && whole > 0.0 ? std::optional{factor * *row.value / *whole} : std::nullopt;
}

std::optional<double> value_of(const Count* row) { return row != nullptr ? row->value : std::nullopt; }

std::optional<double> cpu_seconds(std::span<const Count> rows, const Count& row) {
  const auto clock = std::ranges::find_if(rows, [&](const Count& each) {
    return each.role.ends_with("-clock") && each.cgroup == row.cgroup && is_usable(each);
  });
  if (clock == rows.end()) return std::nullopt;
  // One type of core had only a part of the task's time.
  return row.is_per_core_type ? static_cast<double>(row.enabled_ns) / 1e9 : *clock->value / 1e3;
}

Figure rate_of(const Count& row, std::optional<double> seconds) {
  Figure figure{ratio(row, seconds), "/sec"};
  for (const char* prefix : {"K", "M", "G"}) {
    if (!(figure.value > 1000.0)) break;
    figure = {*figure.value / 1000, std::string{prefix} + "/sec"};
  }
  return figure;
}

std::vector<Figure> figures_of(std::span<const Count> rows, const Count& row, double elapsed_s) {
  const auto peer = [&](std::string_view role) { return peer_of(rows, row, role); };
  if (row.role.ends_with("-clock")) return {{ratio(row, elapsed_s * 1e3), "CPUs utilized"}};
  if (row.role == "cycles") return {{ratio(row, cpu_seconds(rows, row), 1e-9), "GHz"}};
  if (row.role == "instructions") {
    std::vector<Figure> figures{{ratio(row, value_of(peer("cycles"))), "insn per cycle", Form::ratio}};
    const Count* stalls = nullptr;
    for (const Count* each : {peer("stalled-cycles-frontend"), peer("stalled-cycles-backend")})
      stalls =
          each != nullptr && each->status == CountStatus::counted && each->value > value_of(stalls) ? each : stalls;
    if (stalls != nullptr && stalls->value > 0.0 && is_usable(row) && row.value > 0.0)
      figures.push_back({ratio(*stalls, row.value), "stalled cycles per insn", Form::ratio});
    return figures;
  }
  const auto* share = std::ranges::find(shares, row.role, &Share::role);
  if (share == shares.end()) return {rate_of(row, cpu_seconds(rows, row))};
  return {{ratio(row, value_of(peer(share->whole)), 100), std::string{share->unit}, share->form}};
}

}  // namespace

const Count* peer_of(std::span<const Count> rows, const Count& row, std::string_view role) {
  const auto found = std::ranges::find_if(
      rows, [&](const Count& each) { return each.role == role && each.context == row.context && is_usable(each); });
  return found == rows.end() ? nullptr : &*found;
}

void derive_figures(std::span<Count> rows, double elapsed_s) {
  for (Count& row : rows) {
    if (row.figures.empty()) row.figures = figures_of(rows, row, elapsed_s);
  }
}

}  // namespace whystall
