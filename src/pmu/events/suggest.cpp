// What the user may have meant by a name that this CPU lacks.
#include <fmt/core.h>

#include <numeric>

#include "base/text.hpp"
#include "pmu/events/generic.hpp"
#include "pmu/events/resolve.hpp"

namespace whystall {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j)
      diagonal =
          std::exchange(row[j + 1], std::min(std::min(row[j], row[j + 1]) + 1, diagonal + (letter == b[j] ? 0 : 1)));
  }
  return row.back();
}

std::string plain(std::string_view name) {
  std::string text = lower(name.substr(0, 128));
  std::ranges::replace_if(
      text, [](char c) { return c == '.' || c == ':' || c == '-' || c == '_'; }, ' ');
  return text;
}

// 0 for the same name. Vendors reorder and regroup words between generations, so shared words count too.
double difference(const std::string& sought, const std::string& name) {
  const std::vector<std::string_view> ours = words(sought);
  const std::vector<std::string_view> theirs = words(name);
  const auto shared = std::ranges::count_if(ours, [&](std::string_view word) { return holds(theirs, word); });
  const double by_letters = share(edit_distance(sought, name), std::max(sought.size(), name.size()));
  return std::min(by_letters, 0.1 + 0.9 * (1 - share(shared, std::max(ours.size(), theirs.size()))));
}

std::vector<std::string> names_here(Sources& sources) {
  std::vector<std::string> names;
  for (GenericEvent& generic : generic_events()) names.push_back(std::move(generic.name));
  for (std::size_t core = 0; core < sources.core_count(); ++core) {
    const Index& index = sources.index(core);
    for (std::size_t row = 0; row < index.size(); ++row) {
      if (const Index::Key key = index.key(row); !key.is_metric() && !contains(key.flags, "deprecated"))
        names.emplace_back(key.name);
    }
    for (const Alias& alias : sources.core_pmu(core).aliases) names.push_back(alias.name);
  }
  return names;
}

std::vector<std::string> nearest_names(Sources& sources, std::string_view name, double at_most) {
  const std::string sought = plain(name);
  std::vector<std::pair<double, std::string>> ranked;
  for (std::string& candidate : names_here(sources)) {
    const std::string other = plain(candidate);
    const double distance = other.starts_with(sought + ' ') ? 0.2 : difference(sought, other);
    if (distance <= at_most) ranked.emplace_back(distance, std::move(candidate));
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });
  std::vector<std::string> best;
  for (const auto& [distance, candidate] : ranked) {
    const auto is_it = [&candidate = candidate](const std::string& each) { return same_name(each, candidate); };
    if (best.size() < 3 && distance <= ranked.front().first + 0.1 && std::ranges::none_of(best, is_it))
      best.push_back(candidate);
  }
  return best;
}

// The stall events change their names and keep their meaning, which the recipes record.
std::optional<std::string> successor(Sources& sources, std::string_view name, const std::vector<std::string>& cpus) {
  for (const std::string& cpu : cpus) {
    for (const auto& [key, value] : recipe_for(core_types_of(model_called(cpu).value()).front()).values) {
      const std::string_view ours = sources.recipe(0)[key];
      if (key.starts_with("stall ") && same_name(value, name) && sources.recipe(0).event(ours) != nullptr)
        return std::string{ours};
    }
  }
  return std::nullopt;
}

std::vector<std::string> cpus_with(Sources& sources, std::string_view name) {
  std::vector<std::string> cpus;
  for (const Entry& entry : sources.directory().events_called(replace_all(name, ":", "."))) {
    for (const std::string_view cpu : split(entry.groups, ';')) cpus.emplace_back(cpu);
  }
  return cpus;
}

}  // namespace

std::string catalog_advice(Sources& sources) {
  const CoreType& core = sources.core(0);
  if (sources.has_catalog(0) || core.cpu.id.vendor == Vendor::other) return "";
  const bool is_own = sources.platform().files.is_live && !sources.platform().is_forced;
  return "no catalog is installed for this CPU; to get the vendor's full list, run: whystall catalog update" +
         (is_own ? "" : " --force-cpu " + shell_line({core.cpu.name}));
}

void fail_as_unknown(Sources& sources, std::string_view name, ResolvedEvent& event) {
  const std::string title = sources.core(0).cpu.title;
  std::vector<std::string> remedies;
  std::string cause =
      fmt::format("{} has no event called {}", event.names_pmu ? "that PMU of " + title : title, shorten(name, 200));
  for (std::size_t core = 0; core < sources.core_count() && event.names_pmu; ++core) {
    if (!sources.index(core).events_called(name).empty())
      return event.fail("unknown-event", cause, "leave out the PMU, and it is counted on those that have it");
  }
  const std::vector<std::string> cpus = cpus_with(sources, name);
  if (!cpus.empty()) {
    cause += fmt::format("; {} {} it", enumerate(cpus, 24), cpus.size() == 1 ? "has" : "have");
    std::vector<std::string> nearest = nearest_names(sources, name, 0.75);
    if (std::optional<std::string> heir = successor(sources, name, cpus)) nearest = {std::move(*heir)};
    if (!nearest.empty())
      remedies.push_back(fmt::format("the nearest here {} {}", nearest.size() == 1 ? "is" : "are", enumerate(nearest)));
  } else if (contains(name, ":") && name == lower(name) && !contains(name, ".")) {
    const bool mounted = !tracepoint_folder(sources).empty();
    cause = mounted ? "the kernel has no such tracepoint"
                    : "if it is a tracepoint, /sys/kernel/tracing is not mounted or may not be read";
    return event.fail("unknown-event", cause,
                      mounted ? "`whystall list --tracepoints` shows those that it has"
                              : "as root, run: mount -t tracefs -o mode=755 tracefs /sys/kernel/tracing");
  } else if (const std::vector<std::string> nearest = nearest_names(sources, name, 0.4); !nearest.empty()) {
    remedies.push_back(fmt::format("did you mean {}?", replace_all(enumerate(nearest), " and ", " or ")));
  }
  if (std::string advice = catalog_advice(sources); !advice.empty()) remedies.push_back(std::move(advice));
  if (remedies.empty()) remedies.emplace_back("`whystall list WORD` searches names and descriptions");
  event.fail("unknown-event", cause, replace_all(join(remedies, "; "), "?; n", "? N"));
}

}  // namespace whystall
