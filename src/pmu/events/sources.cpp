#include "pmu/events/sources.hpp"

#include <fmt/core.h>

#include <set>

#include "base/folders.hpp"
#include "pmu/events/libpfm.hpp"

namespace whystall {
namespace {

// The first definition of a name wins, but one with no code gives way to any that has one.
void drop_outranked(std::vector<Entry>& entries) {
  std::set<std::string> coded;
  for (const Entry& entry : entries) coded.insert(entry.terms.empty() ? "" : lower(entry.name));
  std::set<std::string> seen;
  std::vector<Entry> kept;
  for (Entry& entry : entries) {
    const std::string name = lower(entry.name);
    if (entry.terms.empty() && coded.contains(name)) continue;
    // Armv7 has two codes for cycles.
    const std::string_view kind = entry.is("metric") ? entry.source_kind() : "";
    if (seen.insert(fmt::format("{}/{}/{}/{}{}", name, entry.unit, entry.compat, kind,
                                entry.terms == "event=0xff" ? "fixed" : ""))
            .second)
      kept.push_back(std::move(entry));
  }
  entries = std::move(kept);
}

void load_core(Loader& loader, const std::vector<Catalog>& catalogs, const CoreType& core, const Recipe& recipe) {
  for (const Catalog& catalog : catalogs) load_catalog(loader, catalog, core);
  append(loader.entries, recipe.events);
  drop_outranked(loader.entries);
  // These stay even if outranked, since they have spellings of their own.
  load_libpfm(loader, core, recipe.usual_pmu);
  for (Entry& entry : loader.entries)
    entry.mark("architectural", !entry.is("architectural") && is_architectural(entry, core.cpu.id.vendor));
}

void load_directory(Loader& loader, const SourceFolders& folders) {
  loader.only_core_events = true;
  const std::vector<Catalog> catalogs = find_catalogs(loader, folders);
  std::map<std::string, std::vector<std::string>> cpus_of;
  for (const CpuModel& cpu : known_cpus()) {
    for (const CoreType& core : core_types_of(cpu)) {
      load_core(loader, catalogs, core, recipe_for(core));
      for (const Entry& entry : std::exchange(loader.entries, {})) {
        if (!entry.is("metric") && entry.unit.empty()) add_once(cpus_of[upper(entry.name)], cpu.name);
      }
    }
  }
  for (const auto& [name, cpus] : cpus_of) loader.entries.push_back({.name = name, .groups = join(cpus, ";")});
}

}  // namespace

std::vector<Catalog> find_catalogs(Loader& loader, const SourceFolders& folders) {
  std::vector<Catalog> catalogs;
  for (const std::string& root : folders.catalogs) {
    std::vector<Catalog> found = find_catalogs(loader, root);
    if (found.empty() && !list_folder(root).empty())
      loader.problems.push_back({fmt::format("'{}' is of no use", root), "it holds no catalog",
                                 "name the folder that holds mapfile.csv, or a folder of catalogs"});
    append(catalogs, std::move(found));
  }
  if (!folders.store.empty()) append(catalogs, find_catalogs(loader, folders.store, true));
  return catalogs;
}

bool is_from_catalog(const Entry& entry) {
  return std::ranges::count(catalog_names, entry.source_kind(), &CatalogNames::title) > 0;
}

std::string Sources::title(std::size_t core) const {
  const CoreType& type = platform_.cores.at(core);
  return type.role.empty() ? type.cpu.title : fmt::format("{} ({})", type.cpu.title, type.role);
}

const Recipe& Sources::recipe(std::size_t core) {
  if (!recipes_.contains(core)) recipes_[core] = recipe_for(platform_.cores.at(core));
  return recipes_[core];
}

const Pmu& Sources::core_pmu(std::size_t core) {
  const CoreType& type = platform_.cores.at(core);
  const Pmu* real = type.is_present ? platform_.pmus.find(type.pmu) : nullptr;
  if (real == nullptr) return recipe(core).usual_pmu;
  if (!real->formats.empty()) return *real;
  Pmu& completed = made_pmus_.try_emplace(type.pmu, *real).first->second;
  completed.formats = recipe(core).usual_pmu.formats;
  return completed;
}

std::string Sources::key_for(std::string_view subject) const {
  return fmt::format("{}\n{}\n{}", subject, join(folders_.catalogs, "\n"), folders_.store);
}

const Index& Sources::index(std::size_t core) {
  const CoreType& type = platform_.cores.at(core);
  if (!indexes_.contains(core)) {
    indexes_.emplace(core,
                     cached_index(folders_.cache, key_for(type.cpu.id.text + ' ' + type.role), [&](Loader& loader) {
                       load_core(loader, find_catalogs(loader, folders_), type, recipe(core));
                     }));
  }
  return indexes_.at(core);
}

bool Sources::has_catalog(std::size_t core) {
  const Index& all = index(core);
  for (std::size_t row = 0; row < all.size(); ++row) {
    if (!all.key(row).is_metric() && all.key(row).unit.empty()) return is_from_catalog(all.entry(row));
  }
  return false;
}

std::vector<const Pmu*> Sources::pmus_for(const Entry& entry) {
  std::vector<const Pmu*> pmus = platform_.pmus.matching(entry.unit);
  std::erase_if(pmus, [&](const Pmu* pmu) {
    return !entry.compat.empty() &&
           !matches_expression(entry.compat, platform_.files.value(pmu_file(pmu->name, "identifier")));
  });
  if (!pmus.empty() || !entry.compat.empty()) return pmus;
  const auto [at, is_new] = made_pmus_.try_emplace(entry.unit);
  if (is_new) at->second = {entry.unit, std::nullopt, {}, true, true, parse_formats(recipe(0)["uncore-formats"]), {}};
  return {&at->second};
}

const Pmu& Sources::fixed_pmu(const std::string& name, std::optional<u32> type) {
  return made_pmus_.try_emplace(name, Pmu{name, type, {}, false, false, {}, {}}).first->second;
}

const Index& Sources::directory() {
  if (!directory_)
    directory_ =
        cached_index(folders_.cache, key_for("directory"), [&](Loader& loader) { load_directory(loader, folders_); });
  return *directory_;
}

std::vector<Problem> Sources::problems() const {
  std::vector<Problem> all;
  for (const auto& [core, index] : indexes_) {
    for (Problem& problem : index.problems()) {
      if (std::ranges::count(all, problem.what, &Problem::what) == 0) all.push_back(std::move(problem));
    }
  }
  return all;
}

}  // namespace whystall
