#include "tools/calibrate/calibrate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/clock.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "machine/core_probe.hpp"
#include "os/affinity.hpp"
#include "simulate/caches.hpp"
#include "tools/calibrate/kernels.hpp"
#include "tools/workloads/buffer.hpp"
#include "tools/workloads/line_transfer.hpp"

namespace whystall {
namespace {

constexpr double series_s = 0.18;
constexpr std::size_t most_series = 3;
constexpr std::size_t fewest_tries = 12;
constexpr std::size_t page_bytes = page_lines * line_bytes;

// Dependent loads of zeros from `count` places that are `stride` apart, in an order that no prefetcher foresees.
// Each run goes on where the last one stopped. `count` is a power of two.
class Walk {
 public:
  Walk(const u8* memory, std::size_t count, std::size_t stride) : memory_{memory}, mask_{count - 1}, stride_{stride} {}

  double operator()(std::size_t steps) {
    u8 zero = 0;
    for (std::size_t step = 0; step < steps; ++step) zero = static_cast<const volatile u8*>(next())[zero];
    return static_cast<double>(steps);
  }
  // The lines that the next steps will load.
  void flush(std::size_t steps) const {
    for (Walk ahead = *this; steps > 0; --steps) flush_line(ahead.next());
  }

 private:
  const u8* next() {
    at_ = (at_ * 421 + 17) & mask_;
    return memory_ + at_ * stride_;
  }

  const u8* memory_;
  std::size_t mask_;
  std::size_t stride_;
  std::size_t at_ = 0;
};

// `written` is real memory. All of `unwritten` is one page of zeros, so that only translating its addresses costs.
std::vector<Kernel> memory_kernels(std::span<const u8> written, std::span<const u8> unwritten,
                                   const CacheSizes& caches) {
  const auto walking = [](std::string key, Walk walk, std::size_t warming, std::size_t steps, std::string less = {}) {
    const auto shared = std::make_shared<Walk>(walk);
    return Kernel{std::move(key), [=] { return (*shared)(steps); }, false, std::move(less),
                  [=] { (*shared)(warming); }};
  };
  const auto l2_lines =
      std::bit_floor(static_cast<std::size_t>(std::min(4 * caches.l1_bytes, caches.l2_bytes / 2) / line_bytes));
  const auto far = std::make_shared<Walk>(written.data(), written.size() / line_bytes, line_bytes);
  return {walking("l2", {written.data(), l2_lines, line_bytes}, 2 * l2_lines, 2000),
          walking("one-page", {unwritten.data(), 1, page_bytes}, 1, 2000),
          walking("second-tlb", {unwritten.data(), 256, page_bytes}, 256, 2000, "one-page"),
          walking("page-walk", {unwritten.data(), unwritten.size() / page_bytes, page_bytes}, 0, 2000, "one-page"),
          // Other guests soon push a line out of L3, so it is read just before.
          {"l3",
           [far] { return (*far)(1000); },
           false,
           {},
           [written] {
             for (std::size_t at = 0; at < written.size(); at += line_bytes)
               static_cast<void>(*static_cast<const volatile u8*>(&written[at]));
           }},
          {"dram", [far] { return (*far)(100); }, false, {}, [far] { far->flush(100); }}};
}

void add_series(const std::vector<Kernel>& kernels, std::vector<KernelTries>& tries) {
  for (const double end_s = now_s() + series_s; now_s() < end_s;) {
    const double clock_hz = probe_core().clock_hz;
    std::vector<double> cycles;
    for (const Kernel& kernel : kernels) {
      kernel.prepare ? kernel.prepare() : static_cast<void>(kernel.run());
      const double start_s = now_s();
      const double operations = kernel.run();
      cycles.push_back((now_s() - start_s) * clock_hz / operations);
    }
    // If the clock changed, or its probe was disturbed, every figure of the round would be off.
    if (std::abs(probe_core().clock_hz / clock_hz - 1) > 0.02) continue;
    cycles.push_back(1e6 / clock_hz);
    for (std::size_t i = 0; i < cycles.size(); ++i) tries[i].cycles.push_back(cycles[i]);
  }
}

// Nothing unless the best few agree. The very best may be a slip of the clock.
std::optional<double> undisturbed(KernelTries tries) {
  if (tries.cycles.size() < fewest_tries) return std::nullopt;
  if (tries.is_scattered) return median(tries.cycles);
  std::ranges::sort(tries.cycles);
  return tries.cycles[5] <= 1.1 * tries.cycles[1] ? std::optional{tries.cycles[2]} : std::nullopt;
}

// To a few CPUs, since one may be an SMT sibling and another far away.
void add_line_transfer(const std::vector<int>& cpus, MeasuredCore& core) {
  constexpr double pair_s = 0.012;
  std::vector<double> times_ns;
  for (const std::size_t other : std::set<std::size_t>{1, 2, cpus.size() - 1}) {
    if (other == 0 || other >= cpus.size()) continue;
    const double ns = line_transfer_ns(cpus[0], cpus[other], pair_s).value_or(0);
    if (ns >= least_transfer_ns) times_ns.push_back(ns);
  }
  if (!times_ns.empty()) core.values["line-transfer"] = std::round(median(times_ns) * core.values["clock-mhz"] / 1e3);
}

}  // namespace

MeasuredCore judge_tries(const std::vector<KernelTries>& all, const CoreModel& listed) {
  std::map<std::string, double> cycles;
  for (const KernelTries& tries : all) {
    if (const std::optional<double> best = undisturbed(tries)) cycles[tries.key] = *best;
  }
  MeasuredCore core;
  for (const KernelTries& tries : all) {
    if (!cycles.contains(tries.key) || (!tries.less.empty() && !cycles.contains(tries.less))) continue;
    const double own = std::max(cycles[tries.key] - (tries.less.empty() ? 0 : cycles[tries.less]), 0.0);
    core.values[tries.key] = std::round(100 * (tries.is_rate ? share(1, own) : own)) / 100;
  }
  if (4 * core.values.size() < 3 * all.size() || !core.values.contains("width"))
    return {{},
            fmt::format("the timings of {} of its {} kernels were noisy", all.size() - core.values.size(), all.size())};
  if (listed.has_smt && core.values["width"] < 0.75 * listed.width)
    return {{},
            fmt::format("the core ran only {:.1f} instructions a cycle, so another thread shared it",
                        core.values["width"])};
  std::erase_if(core.values, [](const auto& each) { return has_word("addition predicted one-page", each.first); });
  return core;
}

MeasuredCore calibrate(const CoreModel& listed) {
  const auto past_l2 = static_cast<std::size_t>(std::bit_ceil(std::min(3 * listed.caches.l2_bytes, 8 * mib)));
  const Expected<Buffer> written = Buffer::make(past_l2 + scratch_bytes, Buffer::Pages::huge);
  const Expected<Buffer> unwritten = Buffer::make(32 * mib, Buffer::Pages::small);
  if (!written || !unwritten) return {{}, (written ? unwritten : written).problem().cause};
  std::vector<Kernel> kernels = core_kernels(&written->bytes()[past_l2]);
  if (kernels.empty()) return {{}, "there are no kernels for this architecture"};
  std::ranges::fill(written->bytes(), 0);
  append(kernels, memory_kernels(written->bytes().first(past_l2), unwritten->bytes(), listed.caches));

  std::vector<KernelTries> tries;
  tries.reserve(kernels.size() + 1);
  for (const Kernel& kernel : kernels)
    tries.push_back({kernel.key, {}, kernel.is_rate, kernel.less, has_word("l3 dram page-walk", kernel.key)});
  tries.push_back({"clock-mhz", {}, true, {}, true});
  // The first CPU is a large one where there are two kinds. If its sibling is busy, another's may not be.
  const std::vector<int> cpus = allowed_cpus();
  MeasuredCore core;
  for (std::size_t series = 0; series < most_series && core.values.empty(); ++series) {
    const Pinning there{{cpus[series % cpus.size()]}};
    add_series(kernels, tries);
    core = judge_tries(tries, listed);
  }
  if (core.values.contains("clock-mhz")) add_line_transfer(cpus, core);
  return core;
}

}  // namespace whystall
