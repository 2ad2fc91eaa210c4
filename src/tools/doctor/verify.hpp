// Holds the counters and the sampled method to workloads whose answers are known.
#pragma once

#include "model/checkup.hpp"
#include "os/supervisor.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

using OnProgress = std::function<void(std::string_view)>;

std::vector<CounterGrade> grade_counters(Sources& sources, const OnProgress& on_progress);
// `runner` is a command that calls `run_twin` with the name that is appended to it. Nothing if it is interrupted.
std::optional<std::vector<TwinScore>> score_twins(const std::vector<std::string>& runner, const MeasuredCore& core,
                                                  Supervisor& supervisor, const OnProgress& on_progress);
// False if there is none of that name.
bool run_twin(std::string_view name);

}  // namespace whystall
