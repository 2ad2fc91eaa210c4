#pragma once

#include <functional>

#include "model/perf_output.hpp"

namespace whystall {

// The result document with a count for each pasted row. It is passed on in pieces, since it may be huge.
// `result.counts` are the totals, which say what is known of each event.
void write_imported(const Result& result, const PerfOutput& output, const std::function<void(std::string_view)>& write);

}  // namespace whystall
