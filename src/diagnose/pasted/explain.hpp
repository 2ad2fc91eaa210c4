// From a pasted output to results, as if it had been measured here.
#pragma once

#include "analyse/pasted/formulas.hpp"
#include "model/perf_output.hpp"
#include "model/recording.hpp"

namespace whystall {

constexpr std::size_t most_explained_runs = 50;
constexpr std::size_t most_run_events = 4096;

// One result for each run, whose counts are the totals; or one without counts, for a text of messages alone.
// `forced` is the CPU that the user named, if any.
Expected<std::vector<Result>> explain(const Recording& recording, Sources* forced, const SourceFolders& folders,
                                      const FormulaChoice& choice);
// The most telling one, with the findings of all and a part for each.
Result as_one(std::vector<Result> results);
// What perf should count next. `sources` may be null.
std::vector<std::string> next_command(const PastedRun& run, const Result& result, Sources* sources,
                                      const FormulaChoice& choice);

}  // namespace whystall
