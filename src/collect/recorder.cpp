#include "collect/recorder.hpp"

#include "base/files.hpp"
#include "machine/machine.hpp"

namespace whystall {
namespace {

Collected record_all(Supervisor& supervisor, Recorder& recorder) {
  std::optional<Failure> failure;
  while (!failure && recorder.wants_more()) failure = recorder.run(supervisor).failure;
  if (recorder.runs() == 0 || (failure && failure->kind == Failure::Kind::abandoned)) return {std::nullopt, failure};
  return {recorder.finish(), failure};
}

}  // namespace

Recorder::Recorder(MeasureOptions options, const Machine& machine, bool samples, CountingSession* counting)
    : options_{std::move(options)}, counting_{counting} {
  recording_.machine = machine;
  if (!samples || options_.processes.empty()) recording_.command = options_.command;
  if (!samples) return;
  sampling_.emplace(options_, recording_.machine, [counting](const std::vector<std::string>& regions, double seconds) {
    if (counting != nullptr) counting->note_sample(regions, seconds);
  });
  if (counting != nullptr) counting->work_beside(sampling_->code());
}

Ending Recorder::run(Supervisor& supervisor) {
  Launch launch{options_.command, options_.streams};
  if (recording_.runs + 1 == options_.runs) launch.on_started = options_.on_last_launch;
  // The counters come first, so that they stop before the sampler's last work.
  std::vector<Observer*> observers;
  if (counting_ != nullptr) observers.push_back(counting_);
  if (sampling_) {
    observers.push_back(&*sampling_);
    launch.on_suspend = [this] { sampling_->report_progress(true); };
  }
  Ending ending = supervisor.run(launch, observers);
  if (ending.failure) return ending;
  ++recording_.runs;
  if (recording_.exit_status.value_or(0) == 0) recording_.exit_status = ending.exit_status;
  if (options_.processes.empty()) recording_.killed_by = ending.signal;
  // The program may die of a Ctrl-C before that has reached us.
  recording_.interrupted =
      recording_.interrupted || ending.interrupted || (sampling_ && asks_to_end(recording_.killed_by));
  was_killed_ = ending.signal != 0;
  return ending;
}

Recording Recorder::finish() {
  if (counting_ != nullptr) recording_.counts = counting_->counts();
  if (sampling_)
    recording_.profile =
        sampling_->finish(counting_ != nullptr ? counting_->event_samples() : std::vector<EventSamples>{});
  return std::move(recording_);
}

Collected collect(Supervisor& supervisor, Sources& sources, Method& method, MeasureOptions options, bool samples) {
  std::optional<CountingSession> counting;
  if (method.has_tree() || !method.plan.rows.empty())
    counting.emplace(sources, method.plan, method.counting, CountingSession::Hooks{});
  if (counting) options.runs *= counting->counts().runs_per_pass;
  // A machine file describes the counters, but the samples are taken here.
  const Platform& platform = sources.platform();
  Recorder recorder{std::move(options),
                    samples && !platform.files.is_live ? read_machine(read_or_empty) : platform.machine, samples,
                    counting ? &*counting : nullptr};
  Collected collected = record_all(supervisor, recorder);
  if (collected.recording) collected.recording->why_no_tree = method.why_no_tree;
  return collected;
}

Collected collect(Supervisor& supervisor, MeasureOptions options) {
  Recorder recorder{std::move(options), read_machine(read_or_empty), true, nullptr};
  return record_all(supervisor, recorder);
}

}  // namespace whystall
