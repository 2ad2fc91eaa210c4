#include "machine/pmu.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

constexpr const char* devices = "/sys/bus/event_source/devices";

std::vector<Alias> read_aliases(const SystemFiles& files, const std::string& folder) {
  std::vector<Alias> aliases;
  const std::vector<std::string> names = files.list(folder);
  for (const std::string& name : names) {
    const std::string_view suffix = std::string_view{name}.substr(name.rfind('.') + 1);
    if (contains(name, ".") && has_word("scale unit per-pkg snapshot", suffix)) continue;
    const auto beside = [&](const char* ending) {
      return std::ranges::binary_search(names, name + ending)
                 ? files.value(fmt::format("{}/{}{}", folder, name, ending))
                 : "";
    };
    aliases.push_back({name, files.value(fmt::format("{}/{}", folder, name)), parse_real(beside(".scale")).value_or(1),
                       beside(".unit"), beside(".snapshot") == "1"});
  }
  return aliases;
}

Pmu read_pmu(const SystemFiles& files, const std::string& name) {
  Pmu pmu;
  pmu.name = name;
  pmu.type = parse_integer<u32>(files.value(pmu_file(name, "type")));
  const std::string mask = files.value(pmu_file(name, "cpumask"));
  pmu.is_shared = !mask.empty();
  pmu.cpus = parse_number_list(pmu.is_shared ? mask : files.value(pmu_file(name, "cpus"))).value_or(std::vector<int>{});
  for (const std::string& term : files.list(pmu_file(name, "format"))) {
    if (const auto format = parse_format(term, files.value(pmu_file(name, "format/" + term))))
      pmu.formats.push_back(*format);
  }
  pmu.aliases = read_aliases(files, pmu_file(name, "events"));
  return pmu;
}

// HiSilicon numbers each part of a name, and the catalogs write a comma for each number.
bool is_instance(std::string_view name, std::string_view family) {
  if (contains(family, ",")) return matches_glob(replace_all(family, ",", "[0-9]*_") + "[0-9]*", name);
  return name == family || pmu_family(name) == family;
}

}  // namespace

const Format* Pmu::format(std::string_view term) const {
  const auto found = std::ranges::find(formats, term, &Format::name);
  return found == formats.end() ? nullptr : &*found;
}

const Alias* Pmu::alias(std::string_view event) const {
  const auto found = std::ranges::find_if(aliases, [&](const Alias& each) { return same_name(each.name, event); });
  return found == aliases.end() ? nullptr : &*found;
}

std::optional<Format> parse_format(std::string_view name, std::string_view text) {
  constexpr std::array<std::string_view, 4> config_words{"config", "config1", "config2", "config3"};
  const auto [word, ranges] = cut(text, ':');
  const auto* found = std::ranges::find(config_words, word);
  const std::vector<int> bits = parse_number_list(ranges).value_or(std::vector<int>{});
  if (found == config_words.end() || bits.empty() || *std::ranges::max_element(bits) > 63) return std::nullopt;
  Format format{std::string{name}, static_cast<std::size_t>(found - config_words.begin())};
  for (const int bit : bits) format.mask |= u64{1} << bit;
  return format;
}

std::string pmu_file(std::string_view pmu, std::string_view name) {
  return fmt::format("{}/{}/{}", devices, pmu, name);
}

std::string_view pmu_family(std::string_view name) {
  // Some drivers number their units by address, in hexadecimal.
  const std::size_t gap = name.rfind('_');
  const std::string_view last = gap == std::string_view::npos ? "" : name.substr(gap + 1);
  if (parse_integer(last) || (last.size() > 4 && parse_integer(last, 16))) return name.substr(0, gap);
  return name.starts_with("imx") ? name.substr(0, name.find_last_not_of("0123456789") + 1) : name;
}

const std::vector<std::string>& Pmus::names() {
  if (!names_) names_ = files_.list(devices);
  return *names_;
}

const Pmu* Pmus::find(const std::string& name) {
  if (!holds(names(), name)) return nullptr;
  const auto [at, is_new] = read_.try_emplace(name);
  if (is_new) at->second = read_pmu(files_, name);
  return at->second.type ? &at->second : nullptr;
}

std::vector<const Pmu*> Pmus::matching(std::string_view pattern) {
  if (const Pmu* exact = find(std::string{pattern})) return {exact};
  std::vector<const Pmu*> found;
  const std::string uncore = "uncore_" + std::string{pattern};
  for (const std::string& name : names()) {
    const bool fits = is_instance(name, pattern) || is_instance(name, uncore) || matches_glob(pattern, name) ||
                      matches_glob(uncore, name);
    if (const Pmu* pmu = fits ? find(name) : nullptr) found.push_back(pmu);
  }
  return found;
}

std::vector<const Pmu*> Pmus::with_alias(std::string_view event) {
  std::vector<const Pmu*> found;
  for (const std::string& name : names()) {
    const bool listed = std::ranges::any_of(files_.list(pmu_file(name, "events")),
                                            [&](const std::string& file) { return same_name(file, event); });
    if (const Pmu* pmu = listed ? find(name) : nullptr; pmu != nullptr && pmu->alias(event) != nullptr)
      found.push_back(pmu);
  }
  return found;
}

}  // namespace whystall
