#include "tools/workloads/memory_survey.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <set>

#include "base/strings.hpp"
#include "base/text.hpp"
#include "machine/topology.hpp"
#include "os/affinity.hpp"
#include "os/cgroups.hpp"
#include "os/numa.hpp"
#include "tools/workloads/bandwidth.hpp"
#include "tools/workloads/buffer.hpp"
#include "tools/workloads/cache_levels.hpp"
#include "tools/workloads/chain.hpp"
#include "tools/workloads/core_clock.hpp"
#include "tools/workloads/line_transfer.hpp"

namespace whystall {
namespace {

using Pages = Buffer::Pages;
using Outcome = std::optional<Problem>;

u64 last_cache(const CacheSizes& caches) { return std::max(caches.l2_bytes, caches.l3_bytes); }
u64 wanted_size(const CacheSizes& caches) { return std::clamp(8 * last_cache(caches), 256 * mib, 1024 * mib); }

// Two buffers are held at once, and some memory is left for others.
std::size_t affordable(u64 bytes) {
  return static_cast<std::size_t>(std::min({bytes, memory_headroom() / 3, u64{SIZE_MAX / 8}}) / mib * mib);
}

class Survey {
 public:
  Survey(const Platform& platform, const SurveyOptions& options)
      : platform_{platform},
        caches_{platform.machine.caches},
        options_{options},
        cpus_{cores_first(platform.files, allowed_cpus())},
        size_{affordable(options.largest_bytes.value_or(wanted_size(caches_)))} {}

  Expected<MemoryProfile> run() {
    if (size_ < mib)
      return Problem{"cannot measure the memory", "less than 3 MiB of it is free for us",
                     "raise the cgroup's limit, or ulimit -v"};
    note_conditions();
    for (const auto step : {&Survey::walk_chains, &Survey::stream, &Survey::pass_lines, &Survey::cross_nodes}) {
      if (const Outcome problem = (this->*step)()) return *problem;
    }
    if (!profile_.levels.empty() && profile_.levels.back().name == "DRAM") {
      for (const double loop_ns : options_.loops_ns)
        profile_.prefetch.push_back(prefetch_for(loop_ns, profile_.levels.back().ns, profile_.misses_in_flight));
    }
    for (MemoryProfile::Latency& point : profile_.latency) point.cycles = point.ns * profile_.core_hz / 1e9;
    for (MemoryProfile::CacheLevel& level : profile_.levels) level.cycles = level.ns * profile_.core_hz / 1e9;
    return std::move(profile_);
  }

 private:
  [[nodiscard]] bool wants(std::string_view part) const { return has_word(options_.parts, part); }
  [[nodiscard]] double paced(double seconds) const { return seconds * options_.pace; }
  void note(std::string id, std::string what, std::string cause, std::string remedy = {}) {
    profile_.findings.push_back({std::move(id), std::move(what), std::move(cause), std::move(remedy)});
  }

  void note_conditions() {
    profile_.cpu = platform_.machine.cpu.name;
    profile_.vectors = streams_.vectors;
    const std::string size = format_bytes(static_cast<double>(size_));
    if (size_ < 4 * last_cache(caches_)) {
      note("small-working-set", "the caches serve a part of the largest size",
           fmt::format("it is {}, and the last cache holds {}", size,
                       format_bytes(static_cast<double>(last_cache(caches_)))),
           "allow more memory, or raise --max-size");
    } else if (size_ + mib <= options_.largest_bytes.value_or(wanted_size(caches_))) {
      note("small-working-set", "the largest size is " + size, "that is a third of the memory that we may take");
    }
    if (const std::optional<double> quota = cpu_quota(); quota && *quota < static_cast<double>(cpus_.size())) {
      cpus_.resize(std::max<std::size_t>(static_cast<std::size_t>(*quota), 1));
      note("cpu-quota",
           fmt::format("at most {} threads are used{}", cpus_.size(), *quota < 1 ? ", and bandwidths are too low" : ""),
           fmt::format("the cgroup's quota is {:.1f} CPUs", *quota));
    }
    if (const double load = parse_real(cut(platform_.files.value("/proc/loadavg"), ' ').first).value_or(0);
        load > 0.5 * static_cast<double>(platform_.machine.online_cpus.size()) + 0.25)
      note("other-work", "other programs may have slowed the measurements",
           fmt::format("the load average is {:.1f}", load), "measure again on a quiet machine");
  }

  // Sizes of 4, 6, 8, 12 and so on.
  void draw_curve(Chain& chain) {
    for (std::size_t bytes = 4 * kib;; bytes = std::min(bytes + std::bit_floor(bytes) / 2, size_)) {
      options_.on_progress(fmt::format("latency at {}", format_bytes(static_cast<double>(bytes))));
      chain.grow(bytes);
      // Building it leaves the caches as no walk would.
      chain.walk(std::min<std::size_t>(2 * chain.links(),
                                       static_cast<std::size_t>(paced(bytes > 3 * last_cache(caches_) ? 3e5 : 1e6))));
      profile_.latency.push_back({bytes, chain.step_ns(paced(bytes == size_ ? 0.25 : 0.03))});
      if (bytes == size_) break;
    }
    profile_.levels = find_levels(profile_.latency, caches_);
  }

  void overlap(Chain& chain) {
    if (size_ < 2 * last_cache(caches_))
      return note("not-measured", "the misses in flight are not measured",
                  "the working set is too small to miss every cache");
    options_.on_progress("misses in flight");
    double least_ns = HUGE_VAL;
    for (const std::size_t walkers : {1U, 2U, 4U, 6U, 8U, 12U, 16U, 20U, 24U, 32U, 48U, 64U})
      least_ns = std::min(
          least_ns,
          profile_.overlap.emplace_back(MemoryProfile::Overlap{walkers, chain.step_ns(paced(0.04), walkers)}).ns);
    profile_.misses_in_flight = profile_.overlap.front().ns / least_ns;
  }

  Outcome load_memory(Chain& chain) {
    options_.on_progress("latency under load");
    if (cpus_.size() < 2) {
      note("not-measured", "there is no latency under load", "that needs a second CPU");
      return std::nullopt;
    }
    const Expected<Buffer> buffer = Buffer::make(size_for(cpus_.size()), Pages::huge);
    if (!buffer) return buffer.problem();
    const Team team{{cpus_.begin() + 1, cpus_.end()}, buffer->bytes()};
    const auto own_bytes = static_cast<double>(chain_stride(platform_));
    for (const double duty : {0.0, 0.1, 0.25, 0.5, 0.75, 1.0}) {
      double ns = 0;
      const auto walk = [&] { ns = chain.step_ns(paced(0.1)); };
      const double others = duty > 0 ? team.run({streams_.read, false, paced(0.11), duty}, walk) : (walk(), 0);
      profile_.loaded.push_back({others + own_bytes / ns, ns});
    }
    return std::nullopt;
  }

  Outcome compare_pages(std::optional<double> huge_ns) {
    options_.on_progress("small pages");
    const Expected<Buffer> buffer = Buffer::make(size_, Pages::small);
    if (!buffer) return buffer.problem();
    Chain chain{buffer->bytes(), chain_stride(platform_)};
    chain.grow(size_);
    chain.walk(static_cast<std::size_t>(paced(3e5)));
    profile_.tlb = {size_, chain.step_ns(paced(0.25)), huge_ns};
    return std::nullopt;
  }

  Outcome walk_chains() {
    const Pinning pinning{{cpus_.front()}};
    profile_.core_hz = std::max(measure_core_hz(), measure_core_hz());
    if (!wants("latency") && !wants("tlb") && !wants("overlap") && !wants("loaded")) return std::nullopt;
    std::optional<double> huge_ns;
    {
      const Expected<Buffer> buffer = Buffer::make(size_, Pages::huge);
      if (!buffer) return buffer.problem();
      Chain chain{buffer->bytes(), chain_stride(platform_)};
      if (wants("latency")) draw_curve(chain);
      chain.grow(size_);
      if (!wants("latency")) chain.walk(static_cast<std::size_t>(paced(3e5)));
      if (buffer->has_huge_pages())
        huge_ns = wants("latency") ? profile_.latency.back().ns : chain.step_ns(paced(0.25));
      if (wants("overlap")) overlap(chain);
      if (Outcome problem = wants("loaded") ? load_memory(chain) : std::nullopt) return problem;
    }
    if (!huge_ns) {
      note("no-huge-pages", "the latencies include TLB misses, whose cost cannot be told apart",
           "the kernel gave no transparent huge pages",
           "run: echo madvise | sudo tee /sys/kernel/mm/transparent_hugepage/enabled");
    }
    return wants("tlb") ? compare_pages(huge_ns) : std::nullopt;
  }

  // Threads that have caches of their own need more to defeat them.
  [[nodiscard]] std::size_t size_for(std::size_t threads) const {
    std::set<std::string> caches;
    for (const int cpu : std::span{cpus_}.first(threads))
      caches.insert(
          platform_.files.value(fmt::format("/sys/devices/system/cpu/cpu{}/cache/index3/shared_cpu_list", cpu)));
    const u64 all = caches.size() * last_cache(caches_) + threads * caches_.l2_bytes;
    const u64 wanted = options_.largest_bytes.value_or(std::clamp<u64>(4 * all, size_, 8192 * mib));
    return std::max<std::size_t>(affordable(wanted), threads * 128 * kib);
  }

  std::vector<std::size_t> thread_counts() {
    std::set<std::size_t> counts;
    for (const int count : options_.threads) counts.insert(std::min(static_cast<std::size_t>(count), cpus_.size()));
    if (std::ranges::any_of(options_.threads,
                            [&](int count) { return static_cast<std::size_t>(count) > cpus_.size(); }))
      note("not-measured", fmt::format("at most {} threads are used", cpus_.size()), "we may run on no more CPUs");
    for (std::size_t count = 1; options_.threads.empty() && !counts.contains(cpus_.size());
         count *= cpus_.size() > 32 ? 4U : 2U)
      counts.insert(std::min(count, cpus_.size()));
    return {counts.begin(), counts.end()};
  }

  // The best round was disturbed least.
  static double best_rate(const Team& team, Team::Load load) {
    constexpr int rounds = 5;
    load.seconds /= rounds;
    double best = 0;
    for (int round = 0; round < rounds; ++round) best = std::max(best, team.run(load));
    return best;
  }

  Outcome stream() {
    if (!wants("bandwidth")) return std::nullopt;
    const std::vector<std::size_t> counts = thread_counts();
    for (const std::size_t threads : counts) {
      options_.on_progress(fmt::format("bandwidth with {} thread{}", threads, threads == 1 ? "" : "s"));
      const Expected<Buffer> buffer = Buffer::make(size_for(threads), Pages::huge);
      if (!buffer) return buffer.problem();
      const Team team{{cpus_.begin(), cpus_.begin() + static_cast<std::ptrdiff_t>(threads)}, buffer->bytes()};
      for (const auto& [kind, loop] : {std::pair{"read", streams_.read},
                                       {"write", streams_.write},
                                       {"copy", streams_.copy},
                                       {"non-temporal", streams_.non_temporal}}) {
        if (loop != nullptr)
          profile_.bandwidth.push_back(
              {kind, threads,
               best_rate(team, {loop, loop == streams_.copy, paced(std::min(0.4, share(0.8, counts.size())))})});
      }
    }
    return std::nullopt;
  }

  // From the first CPU to the others, or to an even spread of them.
  Outcome pass_lines() {
    constexpr std::size_t most_pairs = 16;
    if (!wants("cores")) return std::nullopt;
    options_.on_progress("core to core");
    const std::size_t pairs = std::min(cpus_.size() - 1, most_pairs);
    for (std::size_t pair = 1; pair <= pairs; ++pair) {
      const int other = cpus_[pair * (cpus_.size() - 1) / pairs];
      if (const std::optional<double> ns =
              line_transfer_ns(cpus_.front(), other, std::max(paced(share(0.3, pairs)), 0.02)))
        profile_.core_to_core.push_back({cpus_.front(), other, *ns});
    }
    std::ranges::sort(profile_.core_to_core, {}, &MemoryProfile::Transfer::to_cpu);
    if (std::ranges::any_of(profile_.core_to_core, [](const auto& each) { return each.ns < least_transfer_ns; }))
      note("same-core", "the shortest core-to-core latency is not between two cores",
           "those CPUs were threads of one core; in a guest the host decides that");
    if (profile_.core_to_core.empty())
      note("not-measured", "there is no core-to-core latency", "that needs two CPUs that are free at the same time");
    return std::nullopt;
  }

  Outcome reach_node(const Numa& numa, std::size_t place, double seconds) {
    const Expected<Buffer> buffer = Buffer::make(
        static_cast<std::size_t>(std::min<u64>(
            size_, numa.nodes().size() > 2 ? std::max(256 * mib, 3 * last_cache(caches_)) / mib * mib : size_)),
        Pages::huge);
    if (!buffer) return buffer.problem();
    const bool is_bound = numa.nodes().size() == 1 || numa.bind(buffer->bytes(), place);
    if (!is_bound && !has_finding(profile_.findings, "not-bound"))
      note("not-bound", "some NUMA nodes are left out", "memory could not be bound to them",
           "in a container, add --cap-add SYS_NICE");
    std::vector<std::pair<std::size_t, std::vector<int>>> routes;
    std::set<std::vector<int>> seen;
    for (const Numa::Node& node : numa.nodes()) {
      std::vector<int> cpus = cpus_;
      std::erase_if(cpus, [&](int cpu) { return !holds(node.cpus, cpu); });
      if (cpus.empty() || !seen.insert(cpus).second) continue;
      cpus.resize(std::min<std::size_t>(cpus.size(), buffer->bytes().size() / (128 * kib)));
      if (is_bound) routes.emplace_back(profile_.numa.size(), cpus);
      profile_.numa.push_back({node.number, numa.nodes()[place].number});
    }
    for (const auto& [route, cpus] : routes)
      profile_.numa[route].gb_per_s = best_rate(Team{cpus, buffer->bytes()}, {streams_.read, false, seconds});
    Chain chain{buffer->bytes(), chain_stride(platform_)};
    for (const auto& [route, cpus] : routes) {
      const Pinning pinning{{cpus.front()}};
      chain.grow(buffer->bytes().size());
      chain.walk(static_cast<std::size_t>(seconds * 2e6));
      profile_.numa[route].ns = chain.step_ns(seconds);
    }
    return std::nullopt;
  }

  Outcome cross_nodes() {
    if (!wants("numa")) return std::nullopt;
    const Expected<Numa> numa = Numa::open();
    if (!numa)
      note("not-measured", "there is no NUMA matrix", fmt::format("{}: {}", numa.problem().what, numa.problem().cause),
           numa.problem().remedy);
    const std::size_t nodes = numa ? numa->nodes().size() : 0;
    for (std::size_t place = 0; place < nodes; ++place) {
      options_.on_progress(fmt::format("NUMA node {} of {}", place + 1, nodes));
      if (Outcome problem = reach_node(*numa, place, paced(std::min(0.15, share(0.8, nodes * nodes))))) return problem;
    }
    return std::nullopt;
  }

  const Platform& platform_;
  const CacheSizes& caches_;
  const SurveyOptions& options_;
  std::vector<int> cpus_;
  std::size_t size_;
  Streams streams_ = widest_streams();
  MemoryProfile profile_;
};

}  // namespace

std::size_t beyond_caches(const CacheSizes& caches) {
  return affordable(std::clamp(6 * last_cache(caches), 32 * mib, 1024 * mib));
}

std::size_t chain_stride(const Platform& platform) {
  const u64 listed =
      parse_integer(platform.files.value("/sys/devices/system/cpu/cpu0/cache/index0/coherency_line_size")).value_or(0);
  return listed == 128 || listed == 256 ? static_cast<std::size_t>(listed) : 64;
}

Expected<MemoryProfile> survey_memory(const Platform& platform, const SurveyOptions& options) {
  return Survey{platform, options}.run();
}

}  // namespace whystall
