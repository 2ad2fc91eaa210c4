// From a live program to a Recording.
#pragma once

#include "collect/counting_session.hpp"
#include "collect/sampling_session.hpp"
#include "model/recording.hpp"

namespace whystall {

// Runs a command under a sampling session, a counting session or both, as often as it is asked to.
class Recorder {
 public:
  // `counting` may be null.
  Recorder(MeasureOptions options, const Machine& machine, bool samples, CountingSession* counting);

  Ending run(Supervisor& supervisor);
  // Whether another run is wanted: Ctrl-C or a fatal signal ends them all.
  [[nodiscard]] bool wants_more() const {
    return recording_.runs < options_.runs && !recording_.interrupted && !was_killed_;
  }
  [[nodiscard]] int runs() const { return recording_.runs; }
  Recording finish();

 private:
  MeasureOptions options_;
  Recording recording_;
  CountingSession* counting_;
  std::optional<SamplingSession> sampling_;
  bool was_killed_ = false;
};

struct Collected {
  std::optional<Recording> recording;  // also after a failure, if an earlier run succeeded
  std::optional<Failure> failure;
};

// Whole CPUs and single threads are only counted. A command then only says for how long.
inline bool can_be_sampled(const TargetChoice& target) { return !target.is_cpu_wide() && target.threads.empty(); }

// A whole measurement, by the method that was chosen.
Collected collect(Supervisor& supervisor, Sources& sources, Method& method, MeasureOptions options,
                  bool samples = true);
// The same by sampling alone.
Collected collect(Supervisor& supervisor, MeasureOptions options);

}  // namespace whystall
