#include "pmu/events/decode.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/text.hpp"

namespace whystall {
namespace {

struct Candidate {
  std::size_t row;
  Config code;
};

// Other PMUs take filters in bits that they list no term for.
Config kept_bits(const Config& config, const Encoding& encoding) {
  return encoding.core ? covered_bits(config, *encoding.pmu) : config;
}

// Those with the same event number.
std::vector<Candidate> relatives(Sources& sources, const Index& index, const Encoding& encoding, const Config& code) {
  const Pmu& pmu = *encoding.pmu;
  const std::string start = "event=" + hex(value_in(code, pmu, "event"));
  std::map<std::string_view, bool> on_this_pmu{{"", encoding.core.has_value()}};
  std::vector<Candidate> found;
  for (std::size_t row = 0; row < index.size(); ++row) {
    const Index::Key key = index.key(row);
    const bool is_split = key.terms.starts_with("event=") && pmu.format("event") != nullptr;
    if (key.is_metric() || key.terms.empty() || (is_split && cut(key.terms, ',').first != start)) continue;
    if (!on_this_pmu.contains(key.unit))
      on_this_pmu[key.unit] = !encoding.core && holds(sources.pmus_for(index.entry(row)), &pmu);
    if (!on_this_pmu[key.unit]) continue;
    const Expected<Config> packed = pack(parse_terms(key.terms), pmu);
    if (packed && (is_split || kept_bits(*packed, encoding) == code))
      found.push_back({row, kept_bits(*packed, encoding)});
  }
  return found;
}

Config repaired(const Config& code, const Pmu& pmu) {
  if (value_in(code, pmu, "inv") == 0 || value_in(code, pmu, "cmask") != 0) return code;
  const Expected<Config> mended = pack({{"cmask"}}, pmu, code);
  return mended ? *mended : code;
}

// As Intel and ocperf spell them. Nothing if a field has no such spelling.
std::optional<std::string> modifiers_between(const Config& from, const Config& to, const Pmu& pmu) {
  constexpr auto spelt = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"cmask", "c"}, {"inv", "i"}, {"edge", "e"}, {"any", "amt"}, {"eq", "eq"}, {"in_tx", "tx"}, {"in_tx_cp", "cp"}});
  std::string text;
  if (value_in(from, pmu, "umask") != value_in(to, pmu, "umask")) text = ":u" + hex(value_in(to, pmu, "umask"));
  for (const auto& [term, letters] : spelt) {
    if (value_in(from, pmu, term) != value_in(to, pmu, term))
      text += fmt::format(":{}{}", letters, value_in(to, pmu, term));
  }
  for (const auto& [term, value] : unpack(to, pmu)) {
    if (from[1] != to[1] && has_word("offcore_rsp ldlat frontend", term)) text += fmt::format(":{}={:#x}", term, value);
  }
  Modifiers none;
  std::vector<Term> terms;
  for (const std::string_view suffix : split(text, ':')) {
    if (!suffix.empty() && !apply_suffix(suffix, none, terms)) return std::nullopt;
  }
  const Expected<Config> result = pack(terms, pmu, from);
  return result && *result == to ? std::optional{text} : std::nullopt;
}

}  // namespace

Config effective_code(const Encoding& encoding) { return kept_bits(encoding.config.value(), encoding); }

Decoded decode(Sources& sources, const Encoding& encoding) {
  const Pmu& pmu = *encoding.pmu;
  const Config code = effective_code(encoding);
  const Index& index = sources.index(encoding.core.value_or(0));
  const u64 mask = value_in(code, pmu, "umask");
  Decoded decoded;
  u64 combined = 0;
  std::size_t least = ~std::size_t{0};
  for (const Candidate& candidate : relatives(sources, index, encoding, code)) {
    const u64 its_mask = value_in(candidate.code, pmu, "umask");
    decoded.is_known = decoded.is_known || its_mask == mask;
    combined |= (its_mask & ~mask) == 0 ? its_mask : 0;
    if (candidate.code == code || repaired(candidate.code, pmu) == code) {
      decoded.exact.push_back(index.entry(candidate.row));
    } else if (const std::optional<std::string> modifiers =
                   decoded.exact.empty() ? modifiers_between(repaired(candidate.code, pmu), code, pmu) : std::nullopt) {
      // A plain event with modifiers added reads better than another's with them taken back.
      const auto distance =
          static_cast<std::size_t>(1000 * std::popcount(its_mask ^ mask) + std::ranges::count(*modifiers, ':')) +
          10 * unpack(candidate.code, pmu).size() + (contains(index.key(candidate.row).flags, "deprecated") ? 100 : 0);
      if (distance >= least) continue;
      least = distance;
      decoded.nearest = index.entry(candidate.row);
      decoded.modifiers = *modifiers;
    }
  }
  decoded.is_known = decoded.is_known || !decoded.exact.empty() || (mask != 0 && combined == mask);
  put_first(decoded.exact, [](const Entry& entry) { return !entry.is("deprecated"); });
  if (!decoded.exact.empty()) decoded.nearest.reset();
  return decoded;
}

}  // namespace whystall
