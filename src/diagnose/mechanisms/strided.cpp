// A loop walks down columns, and uses one element of each line before it has to fetch the next.
#include <cmath>
#include "base/text.hpp"
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {
namespace {

// The nearest recorded line that opens a loop around a line, or 0. Indentation tells it from one that has ended.
int loop_around(const ModuleCode& module, const std::string& file, int line, bool or_itself) {
  constexpr int furthest = 24;
  const auto text_at = [&](int at) {
    const std::string* text = module.source_line(file, at);
    return text != nullptr ? lower(replace_all(*text, "\t", "        ")) : "";
  };
  const std::size_t indentation = text_at(line).find_first_not_of(' ');
  for (int at = or_itself ? line : line - 1; at > 0 && at >= line - furthest; --at) {
    const std::string text = text_at(at);
    const std::string_view statement = trim(text);
    if (!statement.empty() && has_word("for do while", statement.substr(0, statement.find_first_of(" ("))) &&
        (at == line || text.find_first_not_of(' ') < indentation))
      return at;
  }
  return 0;
}

}  // namespace

Candidates strided(const Examination& run, const HotCode& hot) {
  std::set<CodeAddress> sites;
  const AccessStream* worst = nullptr;
  bool has_rows = false;  // that swapping the loops would turn into columns
  for (const AccessStream& stream : hot.accesses.streams) {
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
  const int inner = access.line > 0 ? loop_around(run.code.module_at(*found.place), access.file, access.line, true) : 0;
  const int outer = loop_around(run.code.module_at(*found.place), access.file, inner, false);
  if (outer > 0) found.terms = {{"inner", std::to_string(inner)}, {"outer", std::to_string(outer)}};
  return {found};
}

}  // namespace whystall
