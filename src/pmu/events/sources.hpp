// All that is known of the events of a platform, read when first needed.
#pragma once

#include <deque>

#include "pmu/events/index.hpp"
#include "pmu/events/recipes.hpp"

namespace whystall {

struct SourceFolders {
  std::vector<std::string> catalogs;  // named by the user, as absolute paths
  std::string store;                  // downloads and imports
  std::string cache;
};

std::vector<Catalog> find_catalogs(Loader& loader, const SourceFolders& folders);

class Sources {
 public:
  Sources(Platform platform, SourceFolders folders) : platform_{std::move(platform)}, folders_{std::move(folders)} {}
  Sources(const Sources&) = delete;  // events point to its PMUs
  Sources& operator=(const Sources&) = delete;

  Platform& platform() { return platform_; }
  [[nodiscard]] const SourceFolders& folders() const { return folders_; }
  [[nodiscard]] std::size_t core_count() const { return platform_.cores.size(); }
  [[nodiscard]] const CoreType& core(std::size_t number) const { return platform_.cores.at(number); }
  [[nodiscard]] std::string title(std::size_t core) const;  // such as "Alder Lake (cpu_atom)"

  const Recipe& recipe(std::size_t core);
  // The kernel's, with the usual formats where it lists none.
  const Pmu& core_pmu(std::size_t core);
  // The catalogs' entries, then the recipe's events, then libpfm4's.
  const Index& index(std::size_t core);
  bool has_catalog(std::size_t core);
  // The PMUs of an entry that is not the core's. If the machine has none, one assumed PMU stands in.
  std::vector<const Pmu*> pmus_for(const Entry& entry);
  // Software events, tracepoints and the like, whose type is the same everywhere.
  const Pmu& fixed_pmu(const std::string& name, std::optional<u32> type);
  // For each core event of any known CPU, `groups` names the CPUs that have it.
  const Index& directory();
  // Of the indexes that have been used so far.
  [[nodiscard]] std::vector<Problem> problems() const;

 private:
  [[nodiscard]] std::string key_for(std::string_view subject) const;

  Platform platform_;
  SourceFolders folders_;
  std::map<std::size_t, Recipe> recipes_;
  std::map<std::size_t, Index> indexes_;
  std::map<std::string, Pmu> made_pmus_;
  std::optional<Index> directory_;
};

bool is_from_catalog(const Entry& entry);

}  // namespace whystall
