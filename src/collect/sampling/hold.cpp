#include "collect/sampling/hold.hpp"

#include <sys/prctl.h>
#include <csignal>
#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/strings.hpp"
#include "collect/sampling/tracer.hpp"
#include "os/affinity.hpp"
#include "os/perf_event.hpp"
#include "os/procfs.hpp"

namespace whystall {
namespace {

constexpr u64 timer_period_ns = 20'000;
// A thread that has run for this long without a tick in user mode is in a system call.
constexpr u64 most_untimed_ns = 200'000;
constexpr double longest_probe_s = 150e-6;
constexpr double longest_wait_for_cpu_s = 0.008;
constexpr double longest_wait_for_signal_s = 0.5;

// Both are ignored by default, so no harm is done if we are gone before one arrives. A program that catches both, as Go
// does, could then get a SIGWINCH, which only asks it to look at its terminal's size.
std::optional<int> harmless_signal(ThreadId id) {
  const std::string status = read_or_empty(thread_file(id.process, id.thread, "status"));
  for (const int signal : {SIGURG, SIGWINCH}) {
    if (!blocks(status, signal) && !catches(status, signal)) return signal;
  }
  return blocks(status, SIGWINCH) ? std::nullopt : std::optional{SIGWINCH};
}

// It is not started yet.
Descriptor user_mode_timer(ThreadId id, int signal) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.sample_period = timer_period_ns;
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  Expected<Descriptor> timer = open_perf_event(attributes, id.thread, -1);
  return timer && signal_on_sample(*timer, id.thread, signal) ? std::move(*timer) : Descriptor{};
}

struct Stop {
  trace::Status status;
  bool is_ours = false;
};

// Waits while the thread runs on, and `goes_on` says so.
trace::Status await_stop(ThreadId id, double patience_s, const std::function<bool()>& goes_on) {
  for (const double deadline_s = now_s() + patience_s;; std::this_thread::sleep_for(std::chrono::microseconds{20})) {
    const bool is_last = now_s() > deadline_s || !goes_on();
    const trace::Status status = trace::peek(id.thread);
    if (status.kind != trace::Status::Kind::running || is_last) return status;
  }
}

Stop stop_by_interrupt(ThreadId id) {
  trace::interrupt(id.thread);
  const trace::Status status =
      await_stop(id, longest_wait_for_signal_s, [&] { return state_of(id.process, id.thread) == 'R'; });
  return {status, status.kind == trace::Status::Kind::interrupted};
}

Stop stop_by_timer(ThreadId id, const Descriptor& timer, int signal) {
  // A traced thread gets even the signals that it ignores, and they would wake it from a system call. So the wait ends
  // as soon as it seems to be in one.
  const auto may_be_in_user_mode = [&] {
    std::array<u64, 1> ran_ns{};
    read_values(timer, ran_ns);
    return ran_ns[0] < most_untimed_ns && state_of(id.process, id.thread) == 'R';
  };
  if (enable_for(timer, 1)) await_stop(id, longest_wait_for_cpu_s, may_be_in_user_mode);
  set_enabled(timer, false);
  // If the timer has fired, we must stay until its signal comes. Others may come first, and their handlers may block
  // it.
  const auto is_on_its_way = [&] {
    return is_pending(read_or_empty(thread_file(id.process, id.thread, "status")), signal);
  };
  for (const double deadline_s = now_s() + longest_wait_for_signal_s;;) {
    const trace::Status status = await_stop(id, deadline_s - now_s(), is_on_its_way);
    if (status.kind != trace::Status::Kind::signal) return {status};
    if (trace::discard_signal_from(id.thread, timer.get())) return {status, true};
    if (!is_on_its_way() || now_s() > deadline_s) return {status};
    trace::resume(id.thread, status.signal);
  }
}

// The held thread has left its CPU free.
CoreState probe_core_of(ThreadId id) {
  const std::optional<TaskStatus> status = parse_stat(read_or_empty(thread_file(id.process, id.thread, "stat")));
  const Pinning there{status ? std::vector{status->cpu} : std::vector<int>{}};
  return probe_core();
}

}  // namespace

Hold::Hold(ThreadId id, Way way) {
  std::promise<void> decided;
  const std::future<void> decision = decided.get_future();
  try {
    tracer_ = std::jthread{[this, id, way, decided = std::move(decided), released = released_.get_future()]() mutable {
      trace(id, way, decided, released);
    }};
    // If we slept, we could wake on the CPU that the stop leaves idle, and be in the way once the thread runs again.
    while (decision.wait_for(std::chrono::seconds{0}) != std::future_status::ready) std::this_thread::yield();
    // Our CPU may be the sibling of the thread's, even where a hypervisor hides that, and must not disturb the probe.
    for (const double end_s = now_s() + longest_probe_s; is_probing_ && now_s() < end_s;) relax_core();
  } catch (const std::system_error& error) {
    refusal_ = system_problem("cannot start a thread", error.code().value());
  }
}

void Hold::trace(ThreadId id, Way way, std::promise<void>& decided, const std::future<void>& released) {
  using Kind = trace::Status::Kind;
  ::prctl(PR_SET_TIMERSLACK, 1000);
  const int signal = way == Way::timer ? harmless_signal(id).value_or(0) : 0;
  const Descriptor timer = signal != 0 ? user_mode_timer(id, signal) : Descriptor{};
  if (way == Way::timer && !timer) return decided.set_value();
  if (std::optional<Problem> problem = trace::seize(id.thread)) {
    refusal_ = refusal_in(std::move(*problem), id);
    return decided.set_value();
  }
  const auto [status, is_our_stop] = timer ? stop_by_timer(id, timer, signal) : stop_by_interrupt(id);
  if (status.kind != Kind::signal && status.kind != Kind::interrupted) return decided.set_value();

  const double start_s = now_s();
  if (is_our_stop) registers_ = trace::read_full_registers(id.thread);
  is_held_ = registers_.has_value();
  is_probing_ = is_held_.load();
  decided.set_value();
  if (is_held_) core_ = probe_core_of(id);
  is_probing_ = false;
  if (is_held_) released.wait_for(std::chrono::duration<double>{longest_s - (now_s() - start_s)});
  is_held_ = false;
  trace::restart_interrupted_wait(id.thread);
  trace::detach(id.thread, is_our_stop ? 0 : status.signal);
  held_s_ = now_s() - start_s;
}

double Hold::release() {
  released_.set_value();
  if (tracer_.joinable()) tracer_.join();
  return held_s_;
}

}  // namespace whystall
