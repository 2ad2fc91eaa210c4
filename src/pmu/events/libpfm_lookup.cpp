#include "pmu/events/libpfm_lookup.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "pmu/events/libpfm.hpp"

namespace whystall {

bool is_modifier(std::string_view suffix) {
  Modifiers modifiers;
  std::vector<Term> terms;
  return apply_suffix(suffix, modifiers, terms);
}

Expected<LibpfmMatch> match_in_libpfm(const std::string& table, Spelling& spelling) {
  for (std::vector<std::string> taken = spelling.suffixes;; taken.pop_back()) {
    const Expected<perf_event_attr> code =
        libpfm_encode(fmt::format("{}::{}{}{}", table, spelling.head, taken.empty() ? "" : ":", join(taken, ":")));
    if (code) {
      spelling.suffixes.erase(spelling.suffixes.begin(), spelling.suffixes.begin() + std::ssize(taken));
      return LibpfmMatch{table, spelling.head, std::move(taken), *code};
    }
    if (taken.empty() || !is_modifier(taken.back())) return code.problem();
  }
}

void add_match(ResolvedEvent& event, Encoding encoding, const LibpfmMatch& match) {
  const perf_event_attr& code = match.code;
  std::vector<std::string> name{match.head};
  for (const std::string& piece : match.suffixes) {
    if (!contains(piece, "=") && (piece.size() > 1 || piece == upper(piece))) name.push_back(piece);
  }
  encoding.config = Config{code.config, code.config1};
  encoding.entry = {.name = upper(join(name, ".")),
                    .terms = terms_for(*encoding.config, *encoding.pmu),
                    .source = "libpfm4",
                    .spelling = fmt::format("{}::{}", match.table, upper(join(name, ":")))};
  event.encodings.push_back(std::move(encoding));
  if (code.exclude_user != code.exclude_kernel) event.modifiers.letters += code.exclude_user != 0 ? 'k' : 'u';
  event.modifiers.letters.append(code.precise_ip, 'p').append(code.pinned, 'D').append(code.exclusive, 'e');
  for (const std::string& piece : match.suffixes) {
    if (has_word("mg mg=1 g g=1", piece)) event.modifiers.letters += 'G';
    if (has_word("mh mh=1", piece)) event.modifiers.letters += 'H';
  }
  if (code.sample_period != 0)
    event.settings.push_back({code.freq != 0 ? "freq" : "period", std::to_string(code.sample_period)});
}

}  // namespace whystall
