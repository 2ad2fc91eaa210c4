#include "collect/sampling/samplers.hpp"

#include <limits>

#include "machine/refusals.hpp"

namespace whystall {
namespace {

// Primes, so as not to fall into step with the program's own timers.
constexpr double timer_rate_hz = 997;
constexpr double ptrace_rate_hz = 797;
constexpr double kernel_rate_hz = 199;

}  // namespace

Expected<Samplers> Samplers::open(const MeasureOptions& options, const Machine& machine,
                                  const std::vector<pid_t>& processes, Hindrances& hindrances) {
  Samplers samplers;
  samplers.attached_ = !options.processes.empty();
  const auto rate_or = [&](double usual_hz) { return options.rate_hz > 0 ? options.rate_hz : usual_hz; };
  if (options.sampler != SamplerChoice::ptrace) {
    TimerSampler::Settings settings{{},
                                    machine.online_cpus,
                                    rate_or(timer_rate_hz),
                                    !samplers.attached_,
                                    options.detail == Detail::full,
                                    options.sharers};
    TaskTree tree{processes};
    tree.scan();
    for (const auto& [id, task] : tree.tasks()) settings.threads.push_back(id.thread);
    Expected<TimerSampler> timer = TimerSampler::open(settings);
    if (!timer && options.sampler == SamplerChoice::timer) return explain_timer_refusal(timer.problem(), machine);
    if (timer) {
      samplers.timer_ = std::move(*timer);
      // The kernel reports only mappings that are made from now on.
      for (const auto& [id, task] : tree.tasks()) {
        if (samplers.attached_) samplers.maps_.refresh(id.process, task.status.image, 0, samplers.pending_);
      }
    } else {
      hindrances.timer_problem = explain_timer_refusal(timer.problem(), machine);
    }
  }
  const bool has_timer = samplers.timer_.has_value();
  // Splitting kernel time is not worth a system call cut short.
  if (options.ptrace && (!has_timer || (!samplers.timer_->sees_kernel() && trace::repairs_calls))) {
    samplers.ptrace_.emplace(PtraceSampler::Settings{has_timer ? kernel_rate_hz : rate_or(ptrace_rate_hz),
                                                     machine.online_cpus.size(), has_timer});
  }
  return samplers;
}

void Samplers::tick(const TaskTree& tree, Tracer& tracer) {
  if (ptrace_ && ptrace_->tick(tree, tracer)) tracer.serve(0.0003);
}

std::vector<Event> Samplers::collect(const TaskTree& tree) {
  std::vector<Event> events = std::exchange(pending_, {});
  if (timer_) timer_->collect(events);
  if (ptrace_) ptrace_->collect(events);
  if (timer_) return events;
  std::vector<Event> followed;
  for (Event& event : events) {
    if (const Sample* sample = std::get_if<Sample>(&event)) {
      const auto task = tree.tasks().find(sample->id);
      maps_.refresh(sample->id.process, task != tree.tasks().end() ? task->second.status.image : 0,
                    sample->registers.ip, followed);
    }
    followed.push_back(std::move(event));
  }
  return followed;
}

void Samplers::forget(ThreadId id) {
  if (ptrace_) ptrace_->forget(id);
}

double Samplers::due_s() const { return ptrace_ ? ptrace_->due_s() : std::numeric_limits<double>::max(); }

Inspector::Bursts Samplers::bursts() const {
  if (timer_) return Inspector::Bursts::perf;
  // A breakpoint that outlived its tracer would kill a process that is not ours to risk.
  return attached_ ? Inspector::Bursts::none : Inspector::Bursts::ptrace;
}

void Samplers::summarise(Profile& profile) const {
  profile.summary.sampler = ptrace_ && !profile.hindrances.ptrace_problem ? "ptrace" : "none";
  if (!timer_) return;
  profile.summary.sampler = "timer";
  profile.summary.lost += timer_->lost();
  profile.timer_sees_kernel = timer_->sees_kernel();
  profile.hindrances.rate_throttled = profile.hindrances.rate_throttled || timer_->throttled();
}

}  // namespace whystall
