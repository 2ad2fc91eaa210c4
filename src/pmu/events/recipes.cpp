#include "pmu/events/recipes.hpp"

#include <linux/perf_event.h>

#include "base/text.hpp"
#include "data/events.hpp"
#include "data/recipes.hpp"

namespace whystall {
namespace {

std::vector<Entry> events_of(const Recipe& recipe, Vendor vendor) {
  std::vector<Entry> events;
  for (const std::string_view line : lines(data::events)) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::vector<std::string_view> cells = split(line, '|');
    if (!recipe.is_among(cells.at(2))) continue;
    Entry& entry = events.emplace_back(Entry{std::string{trim(cells.at(0))}});
    const auto [config, config1] = cut(cells.at(1), '/');
    entry.terms = terms_for({parse_number(config).value(), parse_number(config1).value_or(0)}, recipe.usual_pmu);
    entry.description = trim(cells.at(3));
    entry.source = "whystall's recipes";
    entry.mark("architectural", is_architectural(entry, vendor));
  }
  return events;
}

}  // namespace

const Entry* Recipe::event(std::string_view name) const {
  const auto found = std::ranges::find_if(events, [&](const Entry& each) { return same_name(each.name, name); });
  return found == events.end() ? nullptr : &*found;
}

bool Recipe::doubts(std::string_view name) const {
  return std::ranges::any_of(words((*this)["libpfm-doubts"]),
                             [&](std::string_view doubted) { return matches_glob(doubted, name); });
}

bool Recipe::is_among(std::string_view list) const {
  bool among = false;
  for (const std::string_view word : words(list)) {
    if (word.starts_with('!') && holds(lineage, word.substr(1))) return false;
    among =
        among || word == lineage.front() || (word.ends_with('+') && holds(lineage, word.substr(0, word.size() - 1)));
  }
  return among;
}

std::vector<Format> parse_formats(std::string_view text) {
  std::vector<Format> formats;
  for (const std::string_view word : words(text)) {
    const auto [name, bits] = cut(word, '=');
    if (const std::optional<Format> format = parse_format(name, bits)) formats.push_back(*format);
  }
  return formats;
}

Recipe recipe_for(const CoreType& core) {
  Recipe recipe;
  const std::vector<Record> records = parse_records(data::recipes);
  for (std::string_view name = core.recipe; !name.empty();) {
    const auto found = std::ranges::find(records, name, [](const Record& record) { return value_of(record, "core"); });
    const Record& record = records.at(static_cast<std::size_t>(found - records.begin()));
    recipe.lineage.emplace_back(name);
    recipe.values.insert(record.begin(), record.end());
    name = value_of(record, "like");
  }
  Pmu& pmu = recipe.usual_pmu;
  pmu.name = core.pmu;
  // A hybrid's small cores get their number at boot.
  if (core.role.empty() || core.role == "cpu_core") pmu.type = PERF_TYPE_RAW;
  pmu.is_assumed = true;
  pmu.formats = parse_formats(recipe["formats"]);
  recipe.events = events_of(recipe, core.cpu.id.vendor);
  return recipe;
}

bool is_architectural(const Entry& entry, Vendor vendor) {
  if (!entry.unit.empty() || !entry.terms.starts_with("event=")) return false;
  if (vendor == Vendor::arm)
    return entry.name == "CPU_CYCLES" || is_common_arm_event(parse_number(entry.terms.substr(6)).value_or(0x40));
  constexpr std::string_view intel =
      "event=0x3c event=0xc0 event=0xc4 event=0xc5 event=0x3c,umask=0x1 event=0x2e,umask=0x4f event=0x2e,umask=0x41 "
      "event=0x0,umask=0x3 event=0x0,umask=0x4";
  return vendor == Vendor::intel && (has_word(intel, entry.terms) || entry.name == "TOPDOWN.SLOTS_P");
}

}  // namespace whystall
