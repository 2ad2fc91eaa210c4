// From a run's pasted rows to the counts that the rules judge.
#pragma once

#include "model/perf_output.hpp"

namespace whystall {

// Each event summed over the intervals and scopes. One that perf printed twice stays two.
std::vector<Count> totals_of(const PerfOutput& output, const PastedRun& run);

// Whether there are no more totals than that.
bool has_few_totals(const PastedRun& run, std::size_t most);

// One interval, CPU or thread.
struct Cell {
  std::optional<double> time_s;
  std::string scope;
  double length_s = 0;
  std::vector<Count> counts{};
  std::vector<PrintedMetric> metrics{};
};

constexpr std::size_t most_cells = 2000;

// None if the run is not split, and one more than `most_cells` if there are more.
std::vector<Cell> cells_of(const PerfOutput& output, const PastedRun& run);
// Its elapsed time, however the text gives it; 0 if it does not.
double duration_of(const PastedRun& run, const std::vector<Count>& totals);
// The PMU in a count's context; empty where there is one type of core.
std::string_view pmu_of(const Count& count);

}  // namespace whystall
