#include <fmt/core.h>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "collect/recorder.hpp"
#include "diagnose/conclude.hpp"
#include "machine/machine.hpp"
#include "tools/doctor/verify.hpp"
#include "tools/workloads/known.hpp"
#include "tools/workloads/memory_survey.hpp"

namespace whystall {
namespace {

// A twin sets itself up, sleeps until this long after its start, and then works.
constexpr double setup_s = 0.45;
constexpr double work_s = 0.9;

}  // namespace

bool run_twin(std::string_view name) {
  const double start_s = now_s();
  const auto twin = std::ranges::find(twins(), name, &Twin::name);
  if (twin == twins().end()) return false;
  const std::function<void()> job = twin->make(true, beyond_caches(read_machine(read_or_empty).caches));
  wait_for_any({}, start_s + setup_s - now_s());
  for (const double end_s = now_s() + work_s; now_s() < end_s;) job();
  return true;
}

std::optional<std::vector<TwinScore>> score_twins(const std::vector<std::string>& runner, const MeasuredCore& core,
                                                  Supervisor& supervisor, const OnProgress& on_progress) {
  const Machine machine = read_machine(read_or_empty);
  std::vector<TwinScore> scores;
  for (const Twin& twin : native_instruction_set != InstructionSet::none ? twins() : std::span<const Twin>{}) {
    on_progress(fmt::format("scoring the estimate on {} ({} of {})", twin.name, scores.size() + 1, twins().size()));
    TwinScore& score = scores.emplace_back(
        TwinScore{std::string{twin.name}, twin.cause, true_percent(twin, beyond_caches(machine.caches), 0.3)});
    MeasureOptions options;
    options.command = runner;
    options.command.emplace_back(twin.name);
    options.delay_s = setup_s;
    options.detail = Detail::shares;
    auto [recording, failure] = collect(supervisor, options);
    if (recording ? recording->interrupted : failure.value().kind == Failure::Kind::abandoned) return std::nullopt;
    if (!recording || recording->exit_status != 0) continue;
    recording->core = core;
    const Result result = conclude(*recording);
    score.estimated_percent = std::ranges::find(result.breakdown, name(twin.cause), &Node::name)->percent;
  }
  return scores;
}

}  // namespace whystall
