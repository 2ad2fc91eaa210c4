#include "collect/sampling/timer_sampler.hpp"

#include <poll.h>

#include <algorithm>

#include <ctime>

#include "collect/sampling/perf_records.hpp"
#include "collect/sampling/waiting.hpp"
#include "model/profile.hpp"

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

Expected<TimerSampler::Timer> TimerSampler::Timer::open(const perf_event_attr& attributes, const Settings& settings) {
  Timer timer{static_cast<double>(attributes.sample_period) / 1e9};
  for (const int cpu : settings.cpus) {
    std::vector<Descriptor> events;
    for (const pid_t thread : settings.threads) {
      Expected<Descriptor> event = open_perf_event(attributes, thread, cpu);
      if (!event && event.problem().error_number == ESRCH) continue;  // it has just exited
      if (!event) return event.problem();
      events.push_back(std::move(*event));
    }
    if (!events.empty()) timer.events.push_back(std::move(events));
  }
  return timer;
}

std::optional<Problem> TimerSampler::Timer::map_rings(std::size_t bytes) {
  for (const std::vector<Descriptor>& of_cpu : events) {
    Expected<Ring> ring = Ring::map(of_cpu.front(), bytes);
    if (!ring) return ring.problem();
    rings.push_back(std::move(*ring));
    for (const Descriptor& other : std::span{of_cpu}.subspan(1)) {
      if (!redirect_output(other, of_cpu.front())) return system_problem("cannot share a buffer for samples", errno);
    }
  }
  return std::nullopt;
}

void TimerSampler::Timer::enable() const {
  for (const std::vector<Descriptor>& of_cpu : events) {
    for (const Descriptor& event : of_cpu) set_enabled(event, true);
  }
}

Expected<TimerSampler> TimerSampler::open(const Settings& settings) {
  perf_event_attr attributes = timer_attributes(settings);
  TimerSampler sampler;
  sampler.has_calls_ = settings.wants_calls;
  sampler.ring_bytes_ = ring_bytes(settings);
  Expected<Timer> timer = Timer::open(attributes, settings);
  // Kernels before 4.1 have only their own clock.
  if (!timer && timer.problem().error_number == EINVAL) {
    attributes.use_clockid = 0;
    attributes.clockid = 0;
    sampler.has_our_clock_ = false;
    timer = Timer::open(attributes, settings);
  }
  if (!timer && timer.problem().error_number == EACCES) {
    attributes.exclude_kernel = 1;
    sampler.sees_kernel_ = false;
    timer = Timer::open(attributes, settings);
  }
  if (!timer) return timer.problem();
  if (std::optional<Problem> problem = timer->map_rings(sampler.ring_bytes_)) return *problem;
  sampler.timer_ = std::move(*timer);

  // A thread of a running process could be born between the two openings, and inherit only the first timer.
  if (!settings.slows_down || !settings.from_exec) return sampler;
  attributes.sample_period *= 4;
  attributes.enable_on_exec = 0;
  if (Expected<Timer> slower = Timer::open(attributes, settings)) sampler.slower_ = std::move(*slower);
  return sampler;
}

void TimerSampler::drain(Timer& timer, bool wants_samples, Timed& into) {
  for (Ring& ring : timer.rings) {
    ring.drain([&](const perf_event_header& header, Bytes body) {
      PerfRecord record = parse_record(header, body, has_calls_);
      lost_ += record.lost;
      throttled_ = throttled_ || record.throttled;
      if (!record.event) return;
      if (Sample* sample = std::get_if<Sample>(&*record.event)) {
        if (!wants_samples) return;
        sample->seconds = timer.period_s;
        sample->time_ns = has_our_clock_ ? record.time_ns : 0;
        ++samples_;
      }
      forks_ += std::holds_alternative<Forked>(*record.event) ? 1U : 0U;
      into.emplace_back(record.time_ns, std::move(*record.event));
    });
  }
}

void TimerSampler::slow_down_if_due() {
  if (!slower_) return;
  // A task that ends within one period is never sampled, so a program that starts many keeps the full rate.
  if (forks_ > 32 + 2 * timer_.events.size()) return slower_.reset();
  if (samples_ < plenty_of_samples) return;
  if (slower_->map_rings(ring_bytes_)) return slower_.reset();
  slower_->enable();
}

void TimerSampler::collect(std::vector<Event>& events) {
  Timed timed;
  const bool takes_over = slower_ && !slower_->rings.empty();
  if (takes_over) {
    slower_->enable();  // again, for any thread that was being born the first time
    drain(*slower_, false, timed);
  }
  drain(timer_, true, timed);
  if (takes_over) timer_ = *std::exchange(slower_, std::nullopt);
  slow_down_if_due();
  std::ranges::stable_sort(timed, {}, &Timed::value_type::first);
  for (auto& [time_ns, event] : timed) events.push_back(std::move(event));
}

std::vector<int> TimerSampler::descriptors() const {
  // An event whose thread has ended is always ready, and would keep us from sleeping.
  std::vector<pollfd> owners;
  owners.reserve(timer_.events.size());
  for (const std::vector<Descriptor>& of_cpu : timer_.events) owners.push_back({of_cpu.front().get(), 0, 0});
  ::poll(owners.data(), owners.size(), 0);
  std::vector<int> live;
  for (const pollfd& owner : owners) {
    if (owner.revents == 0) live.push_back(owner.fd);
  }
  return live;
}

}  // namespace whystall
