#include <linux/hw_breakpoint.h>

#include <thread>

#include "base/clock.hpp"
#include "collect/sampling/bursts.hpp"
#include "collect/sampling/perf_records.hpp"
#include "os/perf_event.hpp"

namespace whystall {
namespace {

void drain_registers(Ring& ring, std::vector<Registers>& into) {
  ring.drain([&](const perf_event_header& header, Bytes body) {
    const std::optional<Event> event = parse_record(header, body).event;
    const Sample* sample = event ? std::get_if<Sample>(&*event) : nullptr;
    if (sample != nullptr && sample->all_registers) into.push_back(sample->registers);
  });
}

}  // namespace

perf_event_attr breakpoint_attributes(u64 address) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_BREAKPOINT;
  attributes.bp_type = HW_BREAKPOINT_X;
  attributes.bp_addr = address;
#if defined(__x86_64__)
  attributes.bp_len = sizeof(long);
#else
  attributes.bp_len = HW_BREAKPOINT_LEN_4;
#endif
  attributes.sample_period = 1;
  attributes.disabled = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  request_user_state(attributes, 0);
  return attributes;
}

Expected<Burst> take_burst(const BurstRequest& request) {
  std::vector<Descriptor> events;
  for (const u64 address : request.addresses) {
    Expected<Descriptor> event = open_perf_event(breakpoint_attributes(address), request.id.thread, -1);
    if (!event) return event.problem();
    events.push_back(std::move(*event));
  }
  Burst burst{request.id, {}};
  if (events.empty()) return burst;
  Expected<Ring> ring = Ring::map(events[0], 256 * kib);
  if (!ring) return ring.problem();
  for (const Descriptor& event : events) {
    // The kernel disarms each after so many hits, even if we are held up.
    if ((&event != events.data() && !redirect_output(event, events[0])) || !enable_for(event, request.hits)) {
      return system_problem("cannot arm a breakpoint", errno);
    }
  }
  for (const double deadline_s = now_s() + request.budget_s;
       burst.hits.size() < request.hits && now_s() < deadline_s;) {
    std::this_thread::sleep_for(std::chrono::microseconds{500});
    drain_registers(*ring, burst.hits);
  }
  return burst;
}

std::vector<Registers> take_ticks(ThreadId id, double period_s, std::size_t count) {
  constexpr double longest_wait_for_cpu_s = 0.006;
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.sample_period = static_cast<u64>(period_s * 1e9);
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  request_user_state(attributes, 0);
  const Expected<Descriptor> timer = open_perf_event(attributes, id.thread, -1);
  Expected<Ring> ring = timer ? Ring::map(*timer, 8 * kib) : timer.problem();
  std::vector<Registers> ticks;
  if (!ring || !enable_for(*timer, count)) return ticks;
  for (const double deadline_s = now_s() + longest_wait_for_cpu_s; ticks.size() < count && now_s() < deadline_s;) {
    std::this_thread::sleep_for(std::chrono::duration<double>{period_s * static_cast<double>(count - ticks.size())});
    drain_registers(*ring, ticks);
  }
  return ticks;
}

}  // namespace whystall
