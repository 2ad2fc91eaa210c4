#include "pmu/events/terms.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

constexpr std::array<std::string_view, 4> whole_words{"config", "config1", "config2", "config3"};

std::optional<Format> format_of(const Pmu& pmu, std::string_view term) {
  if (const Format* format = pmu.format(term)) return *format;
  const auto* word = std::ranges::find(whole_words, term);
  if (word != whole_words.end()) return Format{"", static_cast<std::size_t>(word - whole_words.begin()), ~u64{0}};
  // Intel's uncore calls the counter mask a threshold.
  if (const Format* threshold = term == "cmask" ? pmu.format("thresh") : nullptr) return *threshold;
  return std::nullopt;
}

Problem no_such_term(const Pmu& pmu, std::string_view term) {
  std::vector<std::string> known;
  known.reserve(pmu.formats.size());
  for (const Format& format : pmu.formats) known.push_back(format.name);
  return {"", fmt::format("the PMU {} has no term '{}'", pmu.name, term),
          known.empty() ? "it takes config, config1 and config2" : "its terms are " + enumerate(known, 20)};
}

// Intel's offcore, load-latency and frontend registers all use config1; the event says which is meant.
std::string_view extra_register(const Config& config, const Pmu& pmu) {
  const u64 event = value_in(config, pmu, "event");
  if (holds(std::array<u64, 3>{0xcd, 0x0b, 0xd0}, event)) return "ldlat";
  return holds(std::array<u64, 3>{0xc6, 0xad, 0xc2}, event) ? "frontend" : "offcore_rsp";
}

int rank(std::string_view term) {
  constexpr std::array<std::string_view, 6> usual{"event", "umask", "cmask", "inv", "edge", "any"};
  return static_cast<int>(std::ranges::find(usual, term) - usual.begin());
}

}  // namespace

std::vector<Term> parse_terms(std::string_view text) {
  std::vector<Term> terms;
  while (!text.empty()) {
    std::size_t end = 0;
    for (bool quoted = false; end < text.size() && (quoted || text[end] != ','); ++end)
      quoted = quoted != (text[end] == '\'');
    const std::string_view piece = trim(text.substr(0, end));
    const auto [key, value] = cut(piece, '=');
    if (!piece.empty()) terms.push_back({std::string{trim(key)}});
    if (contains(piece, "=")) terms.back().value = replace_all(trim(value), "'", "");
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return terms;
}

std::string terms_text(const std::vector<Term>& terms) {
  std::vector<std::string> pieces;
  pieces.reserve(terms.size());
  for (const Term& term : terms) pieces.push_back(term.value ? term.key + '=' + *term.value : term.key);
  return join(pieces, ",");
}

void add_term(std::string& terms, std::string_view key, u64 value) {
  if (value == 0 && key != "event" && key != "config") return;
  terms.append(terms.empty() ? "" : ",").append(key).append("=");
  terms += has_word("cmask inv edge any eq", key) ? std::to_string(value) : hex(value);
}

u64 value_in(const Config& config, const Format& format) {
  u64 value = 0;
  unsigned place = 0;
  for (u64 rest = format.mask; rest != 0; rest &= rest - 1)
    value |= (config.at(format.word) >> std::countr_zero(rest) & 1) << place++;
  return value;
}

u64 value_in(const Config& config, const Pmu& pmu, std::string_view term) {
  const Format* format = pmu.format(term);
  return format != nullptr ? value_in(config, *format) : 0;
}

Expected<Config> pack(const std::vector<Term>& terms, const Pmu& pmu, Config config) {
  for (const Term& term : terms) {
    const std::optional<Format> format = format_of(pmu, term.key);
    const std::optional<u64> value = term.value ? parse_number(*term.value) : 1;
    if (!format && value == 0 && has_word("umask cmask inv edge any eq", term.key)) continue;
    if (!format) return no_such_term(pmu, term.key);
    if (term.value == "?")
      return Problem{"", fmt::format("it needs a value for '{}'", term.key),
                     fmt::format("add {}=N to its terms", term.key)};
    if (!value)
      return Problem{"", fmt::format("{}={} is not a number", term.key, *term.value),
                     "write it in decimal, or in hexadecimal after 0x"};
    u64 left = *value;
    u64& word = config.at(format->word);
    word &= ~format->mask;
    for (u64 rest = format->mask; rest != 0; rest &= rest - 1, left >>= 1) word |= (left & 1) << std::countr_zero(rest);
    if (left != 0) {
      return Problem{
          "",
          fmt::format("{}={:#x} does not fit in the {} bits that the PMU {} has for it", term.key, *value,
                      std::popcount(format->mask), pmu.name),
          "without the high bits it would be another event; if the vendor lists it so, the kernel is too old"};
    }
  }
  return config;
}

std::vector<std::pair<std::string, u64>> unpack(const Config& config, const Pmu& pmu) {
  std::vector<Format> formats = pmu.formats;
  const std::string_view extra = extra_register(config, pmu);
  std::ranges::stable_sort(formats, {}, [&](const Format& each) {
    return std::pair{rank(each.name), each.name != extra};
  });
  std::vector<std::pair<std::string, u64>> fields;
  Config left = config;
  for (const Format& format : formats) {
    if (const u64 value = value_in(left, format); value != 0 || format.name == "event")
      fields.emplace_back(format.name, value);
    left.at(format.word) &= ~format.mask;
  }
  return fields;
}

Config covered_bits(Config config, const Pmu& pmu) {
  Config covered{};
  for (const Format& format : pmu.formats) covered.at(format.word) |= format.mask;
  for (std::size_t word = 0; word < config.size() && !pmu.formats.empty(); ++word) config.at(word) &= covered.at(word);
  return config;
}

std::string terms_for(const Config& config, const Pmu& pmu) {
  std::string terms;
  for (const auto& [key, value] : unpack(config, pmu)) add_term(terms, key, value);
  if (const Expected<Config> again = pack(parse_terms(terms), pmu); again && *again == config && !terms.empty())
    return terms;
  terms.clear();
  for (std::size_t word = 0; word < config.size(); ++word) add_term(terms, whole_words.at(word), config.at(word));
  return terms;
}

}  // namespace whystall
