#include <linux/hw_breakpoint.h>

#include <thread>

#include "base/clock.hpp"
#include "collect/sampling/bursts.hpp"
#include "collect/sampling/perf_records.hpp"
#include "os/perf_event.hpp"

namespace whystall {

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
    ring->drain([&](const perf_event_header& header, Bytes body) {
      const std::optional<Event> event = parse_record(header, body).event;
      const Sample* sample = event ? std::get_if<Sample>(&*event) : nullptr;
      if (sample != nullptr && sample->all_registers) burst.hits.push_back(sample->registers);
    });
  }
  return burst;
}

}  // namespace whystall
