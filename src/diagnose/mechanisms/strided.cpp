// A loop walks down columns, and uses one element of each line before it has to fetch the next.
#include <cmath>
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {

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
        leave_streaming(sites, has_rows ? 3 * used : used, passage, altered);
      });
  if (hot.scope.loop && hot.scope.outer_loop) {
    const Frame inner = run.code.locate(hot.scope.loop->last).frame();
    const Frame outer = run.code.locate(hot.scope.outer_loop->last).frame();
    if (outer.line > 0 && outer.line < inner.line && outer.file == inner.file)
      found.terms = {{"inner", std::to_string(inner.line)}, {"outer", std::to_string(outer.line)}};
  }
  return {found};
}

}  // namespace whystall
