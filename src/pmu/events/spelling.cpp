#include "pmu/events/spelling.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

bool is_bare_terms(std::string_view text) {
  const std::size_t first = text.find_first_of("=:/");
  return first != std::string_view::npos && text[first] == '=';
}

// Whether `piece` goes on with the bare terms before it, rather than starting another event.
bool continues_terms(std::string_view before, std::string_view piece) {
  const std::string_view key = piece.substr(0, piece.find_first_of("=:"));
  if (!is_bare_terms(before) || contains(before, ":")) return false;
  const std::vector<Term> given = parse_terms(before);
  return std::ranges::count(given, key, &Term::key) == 0 &&
         (is_bare_terms(piece) || has_word("inv edge any pc in_tx in_tx_cp", key));
}

// The length of the event that `text` starts with.
std::size_t event_length(std::string_view text) {
  const bool is_breakpoint = trim(text).starts_with("mem:");  // its one slash comes before a length
  bool in_terms = false;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    quoted = quoted != (c == '\'');
    const bool before_digit = at + 1 < text.size() && text[at + 1] >= '0' && text[at + 1] <= '9';
    in_terms = in_terms != (c == '/' && !quoted && !(is_breakpoint && before_digit));
    if (!in_terms && !quoted && (c == ',' || c == '{' || c == '}')) return at;
  }
  return text.size();
}

// Takes one event off the front, with all its bare terms.
std::string take_event(std::string_view& text) {
  std::string event;
  do {
    if (!event.empty()) text.remove_prefix(1);
    const std::size_t length = event_length(text);
    event.append(event.empty() ? "" : ",").append(trim(text.substr(0, length)));
    text.remove_prefix(length);
  } while (event.size() <= spelling_limit && text.starts_with(',') &&
           continues_terms(event, trim(text.substr(1, event_length(text.substr(1))))));
  return event;
}

Expected<SpeltGroup> take_group(std::string_view& text, std::string name) {
  SpeltGroup group{{}, true, std::move(name)};
  do {
    text.remove_prefix(1);
    group.members.push_back(take_event(text));
  } while (text.starts_with(','));
  if (!text.starts_with('}')) return Problem{"", text.empty() ? "a '{' is not closed" : "groups cannot be nested"};
  const std::string_view after = cut(text.substr(1), ',').first;
  text.remove_prefix(1 + after.size());
  if (trim(after).empty()) return group;
  group.modifiers = trim(after).substr(1);
  if (!trim(after).starts_with(':') || !Modifiers{}.add(group.modifiers))
    return Problem{"", fmt::format("'{}' after a group is not a colon and modifiers", after)};
  return group;
}

struct SuffixTerm {
  std::string_view names, term;
};

// Longer names come first, since a number may follow a name with nothing between.
constexpr auto suffix_terms = std::to_array<SuffixTerm>({
    {"ocr_msr_val offcore_rsp", "offcore_rsp"},
    {"ldlat", "ldlat"},
    {"frontend", "frontend"},
    {"period sa", "period"},
    {"cmask c", "cmask"},
    {"intxcp in_tx_cp cp", "in_tx_cp"},
    {"intx in_tx tx", "in_tx"},
    {"inv i", "inv"},
    {"eq", "eq"},
    {"edge e", "edge"},
    {"amt any t", "any"},
    {"umask u", "umask"},
    {"opc", "filter_opc"},
    {"nc", "filter_nc"},
    {"nid", "filter_nid"},
    {"state", "filter_state"},
    {"percore", "percore"},
    {"one_unit", "one_unit"},
});

bool apply_term_suffix(const std::string& suffix, std::vector<Term>& terms) {
  const auto [key, value] = cut(suffix, '=');
  if (const std::optional<u64> number = parse_number(value);
      number && (key == "tid" || (key == "filter1" && *number >> 32 == 0))) {
    append(terms, key == "tid" ? std::vector<Term>{{"filter_tid", hex(*number)}, {"tid_en"}}
                               : std::vector<Term>{{"config1", hex(*number << 32)}});
    return true;
  }
  for (const auto& [names, term] : suffix_terms) {
    for (const std::string_view name : words(names)) {
      if (!suffix.starts_with(name)) continue;
      const std::string rest = suffix.substr(name.size() + (suffix.substr(name.size()).starts_with('=') ? 1 : 0));
      const bool is_flag = rest.empty() && has_word("in_tx_cp in_tx inv edge any percore one_unit", term);
      if (!is_flag && !parse_number(rest)) continue;
      terms.push_back({std::string{term}, is_flag ? "1" : rest});
      return true;
    }
  }
  return false;
}

}  // namespace

Expected<Spelling> parse_spelling(std::string_view text) {
  text = trim(text);
  if (text.empty()) return Problem{"", "it is empty"};
  if (text.size() > spelling_limit)
    return Problem{"", fmt::format("it is longer than the limit of {} bytes", spelling_limit)};
  if (printable(text) != replace_all(text, "\t", " ")) return Problem{"", "it holds a control character"};
  if (text.find_first_of("{}") != std::string_view::npos) {
    const Expected<std::vector<SpeltGroup>> list = parse_event_list(text);
    return list ? Problem{"", "it is a group, and not one event"} : list.problem();
  }
  Spelling spelling;
  std::string_view suffixes;
  const std::size_t slash = text.starts_with("mem:") ? std::string_view::npos : text.find('/');
  if (is_bare_terms(text)) {
    spelling.terms = parse_terms(cut(text, ':').first);
    suffixes = cut(text, ':').second;
  } else if (slash != std::string_view::npos) {
    const std::size_t last = text.rfind('/');
    if (last == slash) return Problem{"", "its terms are not closed by a second '/'"};
    spelling.head = text.substr(0, slash);
    spelling.terms = parse_terms(text.substr(slash + 1, last - slash - 1));
    suffixes = text.substr(last + 1);
  } else {
    if (const std::size_t gap = text.find("::"); gap != std::string_view::npos) {
      spelling.table = lower(text.substr(0, gap));
      text.remove_prefix(gap + 2);
    }
    spelling.head = cut(text, ':').first;
    suffixes = cut(text, ':').second;
  }
  if (spelling.head.empty() && !is_bare_terms(text)) return Problem{"", "it names no event or PMU"};
  for (const std::string_view suffix : split(suffixes, ':')) {
    if (!suffix.empty()) spelling.suffixes.emplace_back(suffix);
  }
  return spelling;
}

Expected<std::vector<SpeltGroup>> parse_event_list(std::string_view text) {
  std::vector<SpeltGroup> groups;
  for (;; text.remove_prefix(1)) {
    std::string event = take_event(text);
    Expected<SpeltGroup> group =
        text.starts_with('{') ? take_group(text, std::move(event)) : SpeltGroup{{std::move(event)}};
    if (!group) return group.problem();
    if (holds(group->members, "")) return Problem{"", "an event is missing beside a comma or brace"};
    groups.push_back(std::move(*group));
    if (text.empty()) return groups;
    if (!text.starts_with(',')) return Problem{"", "a '}' closes nothing"};
  }
}

bool Modifiers::excludes(char letter) const {
  return !has(letter) && letters.find_first_of(letter == 'G' || letter == 'H' ? "GH" : "ukh") != std::string::npos;
}

unsigned Modifiers::precision() const { return has('P') ? 3 : static_cast<unsigned>(std::ranges::count(letters, 'p')); }

bool Modifiers::add(std::string_view more) {
  if (more.empty() || more.find_first_not_of("ukhIGHpPSDWebR") != std::string_view::npos) return false;
  for (const char letter : more) {
    if (std::ranges::count(more, letter) > (letter == 'p' ? 3 : 1)) return false;
  }
  for (const char letter : more) {
    if (letter == 'p' ? precision() < 3 : !has(letter)) letters += letter;
  }
  return true;
}

bool apply_suffix(std::string_view suffix, Modifiers& modifiers, std::vector<Term>& terms) {
  if (modifiers.add(suffix)) return true;
  const std::string plain = lower(suffix);
  if (has_word("user usr=yes u=1 os=no k=0", plain)) return modifiers.add("u");
  if (has_word("sup os=yes k=1 usr=no u=0", plain)) return modifiers.add("k");
  if (plain == "retire_latency") return modifiers.add("R");
  if (const auto level = plain.starts_with("precise=") ? parse_integer<std::size_t>(plain.substr(8)) : std::nullopt)
    return *level == 0 || (*level <= 3 && modifiers.add(std::string(*level, 'p')));
  return plain == "perf_metrics" || apply_term_suffix(plain, terms);
}

}  // namespace whystall
