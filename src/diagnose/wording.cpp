#include "diagnose/wording.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "data/diagnoses.hpp"
#include "data/idioms.hpp"

namespace whystall {
namespace {

// Those for any variant come after the variant's own.
std::vector<const Record*> records_for(std::string_view mechanism, std::string_view variant, bool or_any) {
  static const std::vector<Record> rows = parse_records(data::diagnoses);
  std::vector<const Record*> found;
  for (const Record& row : rows) {
    if (value_of(row, "mechanism") == mechanism &&
        (value_of(row, "variant") == variant || (or_any && !row.contains("variant"))))
      found.push_back(&row);
  }
  put_first(found, [](const Record* row) { return row->contains("variant"); });
  return found;
}

std::string first_that_fits(const std::vector<const Record*>& rows, std::string_view key, const Record& figures) {
  for (const Record* row : rows) {
    if (const std::optional<std::string> text =
            row->contains(key) ? fill_in(value_of(*row, key), figures) : std::nullopt)
      return *text;
  }
  return {};
}

// A figure's name ends in its unit.
std::string figure_text(std::string_view key, double value) {
  const auto whole = static_cast<u64>(std::llround(std::clamp(value, 0.0, 1e18)));
  if (key.ends_with("bytes"))
    return value >= 32 * kib ? format_bytes(value) : format_count(whole) + (whole == 1 ? " byte" : " bytes");
  if (value >= 9.95 || std::abs(value - std::round(value)) < (value < 0.5 ? 0.005 : 0.0501)) return format_count(whole);
  return fmt::format("{:.{}f}", value, value < 0.095 ? 2 : 1);
}

}  // namespace

std::optional<std::string> fill_in(std::string_view text, const Record& figures) {
  const std::vector<std::string_view> pieces = split(text, '{');
  std::string filled{pieces.front()};
  for (const std::string_view piece : std::span{pieces}.subspan(1)) {
    const std::size_t end = piece.find('}');
    const auto figure = figures.find(piece.substr(0, end));
    if (figure == figures.end()) return std::nullopt;
    filled.append(figure->second).append(piece.substr(end + 1));
  }
  return filled;
}

bool is_fixable_from_outside(const Candidate& candidate) {
  return std::ranges::any_of(records_for(candidate.mechanism, candidate.variant, true),
                             [](const Record* row) { return row->contains("from-outside"); });
}

void put_into_words(const Candidate& candidate, std::string_view language, Diagnosis& diagnosis) {
  static const std::vector<Record> idioms = parse_records(data::idioms);
  Record figures = candidate.terms;
  for (const auto& [key, value] : candidate.evidence) {
    const bool is_one = (figures[key] = figure_text(key, value)) == "1";
    figures[key + "-s"] = is_one ? "" : "s";
    figures[key + "-es"] = is_one ? "" : "es";
  }
  for (const Record& row : idioms) {
    if (has_word(value_of(row, "language"), language) || value_of(row, "language") == "any")
      figures.insert(row.begin(), row.end());
  }
  const std::vector<const Record*> rows = records_for(candidate.mechanism, candidate.variant, true);
  diagnosis.seen = first_that_fits(rows, "seen", figures);
  diagnosis.fix = first_that_fits(rows, "fix", figures);
  if (candidate.terms.contains("library"))
    diagnosis.fix = first_that_fits(records_for("any", "library", false), "fix", figures);
  for (const std::string_view remark : candidate.remarks) {
    const std::vector<const Record*> more =
        records_for(has_word("pace template unpaced", remark) ? "any" : candidate.mechanism, remark, false);
    for (const auto& [key, text] : {std::pair{"seen", &diagnosis.seen}, {"fix", &diagnosis.fix}}) {
      if (const std::string sentence = first_that_fits(more, key, figures); !sentence.empty()) *text += " " + sentence;
    }
  }
}

}  // namespace whystall
