// A loop walks down columns, and uses one element of each line before it has to fetch the next.
#include <cmath>
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {
namespace {

// The nearest recorded line that opens a loop, or 0.
int loop_line_before(const ModuleCode& module, const std::string& file, int line) {
  constexpr int furthest = 12;
  for (int at = line - 1; at > 0 && at >= line - furthest; --at) {
    const std::string* text = module.source_line(file, at);
    const std::string start = text != nullptr ? lower(trim(*text)) : "";
    if (has_word("for do while", start.substr(0, start.find_first_of(" (")))) return at;
  }
  return 0;
}

}  // namespace

Candidates strided(const Examination& run, const HotCode& hot) {
  std::set<CodeAddress> sites;
  const Stream* worst = nullptr;
  bool has_rows = false;  // that swapping the loops would turn into columns
  for (const Stream& stream : hot.accesses.streams) {
    has_rows = has_rows || (stream.is_dense() && stream.moves_on);
    if (!stream.walks_columns || stream.is_dense() || stream.misses == 0) continue;
    sites.insert(stream.sites.begin(), stream.sites.end());
    if (worst == nullptr || stream.misses > worst->misses) worst = &stream;
  }
  if (worst == nullptr) return {};
  const double used = share(worst->used_bytes, worst->fetched_bytes);
  Candidate found{.mechanism = "strided",
                  .variant = has_rows ? "tile" : "swap",
                  .cause = Cause::memory,
                  .place = run.most_charged(sites, Cause::memory),
                  .evidence = {{"stride_bytes", static_cast<double>(worst->step_bytes)},
                               {"used_bytes", static_cast<double>(worst->used_bytes)},
                               {"used_percent", 100 * used},
                               {"tile", std::min(std::ceil(2 / used), 64.0)}}};
  found.saving =
      run.trials.run(hot.scope, Cause::memory, has_rows ? 0.3 : 0.15, [&](const Passage& passage, Altered& altered) {
        // Tiles break the streams that a prefetcher follows.
        leave_streaming(sites, has_rows ? 2 * used : used, passage, altered);
      });
  const Frame access = run.code.locate(*found.place).frame();
  const int inner = loop_line_before(run.code.module_at(*found.place), access.file, access.line + 1);
  const int outer = loop_line_before(run.code.module_at(*found.place), access.file, inner);
  if (outer > 0 && hot.scope.outer_loop)
    found.terms = {{"inner", std::to_string(inner)}, {"outer", std::to_string(outer)}};
  return {found};
}

}  // namespace whystall
