#include "collect/sampling/timer_sampler.hpp"

#include <poll.h>

#include <algorithm>

#include <ctime>

#include "collect/sampling/perf_records.hpp"
#include "collect/sampling/waiting.hpp"

namespace whystall {
namespace {

// Half of what an ordinary user may lock for each CPU, which leaves room for bursts; less on large machines.
std::size_t ring_bytes(const TimerSampler::Settings& settings) {
  const u64 wanted = settings.rate_hz > 2000 ? 2 * mib : 256 * kib;
  // Many of them get no more than the 8 MiB that a process may usually lock by itself.
  if (settings.sharers > 2)
    return static_cast<std::size_t>(std::clamp<u64>(6 * mib / settings.cpus.size(), 32 * kib, wanted));
  return static_cast<std::size_t>(std::clamp<u64>(32 * mib / settings.cpus.size(), 64 * kib, wanted));
}

perf_event_attr timer_attributes(const TimerSampler::Settings& settings) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.sample_period = static_cast<u64>(1e9 / settings.rate_hz);
  // A ring should hold 60 ms of samples, so a fast rate gets shallower stacks.
  const double per_sample = static_cast<double>(ring_bytes(settings)) / (0.06 * settings.rate_hz);
  request_user_state(attributes, std::clamp<std::size_t>(static_cast<std::size_t>(per_sample), 256, stack_bytes));
  if (settings.wants_calls) request_calls(attributes);
  // Regions are logged by this clock.
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.inherit = 1;
  attributes.exclude_hv = 1;
  attributes.mmap = 1;
  attributes.mmap2 = 1;
  attributes.comm = 1;
  attributes.comm_exec = 1;
  attributes.task = 1;
  if (settings.from_exec) {
    attributes.disabled = 1;
    attributes.enable_on_exec = 1;
  }
  return attributes;  // with no watermark, the kernel wakes us when a ring is half full
}

}  // namespace

Expected<TimerSampler> TimerSampler::open(const Settings& settings) {
  perf_event_attr attributes = timer_attributes(settings);
  TimerSampler sampler;
  sampler.period_s_ = 1 / settings.rate_hz;
  sampler.has_calls_ = settings.wants_calls;
  for (const int cpu : settings.cpus) {
    std::optional<Problem> problem = sampler.open_on(cpu, attributes, settings);
    // Kernels before 4.1 have only their own clock.
    if (problem && sampler.cpus_.empty() && problem->error_number == EINVAL) {
      attributes.use_clockid = 0;
      attributes.clockid = 0;
      sampler.has_our_clock_ = false;
      problem = sampler.open_on(cpu, attributes, settings);
    }
    if (problem && sampler.cpus_.empty() && problem->error_number == EACCES) {
      attributes.exclude_kernel = 1;
      sampler.sees_kernel_ = false;
      problem = sampler.open_on(cpu, attributes, settings);
    }
    if (problem) return *problem;
  }
  return sampler;
}

std::optional<Problem> TimerSampler::open_on(int cpu, const perf_event_attr& attributes, const Settings& settings) {
  const std::size_t slot = cpus_.size();
  for (const pid_t thread : settings.threads) {
    Expected<Descriptor> event = open_perf_event(attributes, thread, cpu);
    if (!event && event.problem().error_number == ESRCH) continue;  // it has just exited
    if (!event) return event.problem();
    if (cpus_.size() > slot) {
      if (!redirect_output(*event, cpus_[slot].owner))
        return system_problem("cannot share a buffer for samples", errno);
      others_.push_back(std::move(*event));
      continue;
    }
    Expected<Ring> ring = Ring::map(*event, ring_bytes(settings));
    if (!ring) return ring.problem();
    cpus_.push_back({std::move(*event), std::move(*ring)});
  }
  return std::nullopt;
}

void TimerSampler::collect(std::vector<Event>& events) {
  std::vector<std::pair<u64, Event>> timed;
  for (PerCpu& cpu : cpus_) {
    cpu.ring.drain([&](const perf_event_header& header, Bytes body) {
      PerfRecord record = parse_record(header, body, has_calls_);
      lost_ += record.lost;
      throttled_ = throttled_ || record.throttled;
      if (record.event) timed.emplace_back(record.time_ns, std::move(*record.event));
    });
  }
  std::ranges::stable_sort(timed, {}, &std::pair<u64, Event>::first);
  for (auto& [time_ns, event] : timed) {
    if (Sample* sample = std::get_if<Sample>(&event)) {
      sample->seconds = period_s_;
      sample->time_ns = has_our_clock_ ? time_ns : 0;
    }
    events.push_back(std::move(event));
  }
}

std::vector<int> TimerSampler::descriptors() const {
  // An event whose thread has ended is always ready, and would keep us from sleeping.
  std::vector<pollfd> owners;
  owners.reserve(cpus_.size());
  for (const PerCpu& cpu : cpus_) owners.push_back({cpu.owner.get(), 0, 0});
  ::poll(owners.data(), owners.size(), 0);
  std::vector<int> live;
  for (const pollfd& owner : owners) {
    if (owner.revents == 0) live.push_back(owner.fd);
  }
  return live;
}

}  // namespace whystall
