// Vendors' event files on disk: finding them, and reading what they say about one type of core.
#pragma once

#include <map>
#include <set>

#include "base/json.hpp"
#include "machine/platform.hpp"
#include "pmu/events/entry.hpp"

namespace whystall {

// In the order in which they outrank one another.
enum class CatalogKind : u8 { intel, arm_telemetry, kernel, arm_data, intel_tsv };

struct CatalogNames {
  std::string_view folder;  // in the store, and on a mirror
  std::string_view title;
};

constexpr std::array<CatalogNames, 5> catalog_names{{{"intel-perfmon", "Intel perfmon"},
                                                     {"arm-telemetry", "Arm telemetry"},
                                                     {"linux-pmu-events", "Linux pmu-events"},
                                                     {"arm-data", "Arm data"},
                                                     {"intel-legacy-tsv", "Intel TSV"}}};

constexpr const CatalogNames& names_of(CatalogKind kind) { return catalog_names.at(static_cast<std::size_t>(kind)); }

constexpr std::size_t catalog_file_limit = 32 * mib;

struct Catalog {
  CatalogKind kind = CatalogKind::intel;
  std::string path;
  bool is_partial = false;  // it holds only the CPUs that were asked for, so missing files are ordinary
};

struct Document {
  std::string path;
  std::string source;  // for its entries
  std::string text;
  JsonDocument parsed;
  Json json;  // its root
};

// Gathers entries. It notes every file and folder that it looks at, so that an index can tell when it is stale.
class Loader {
 public:
  bool exists(const std::string& path);
  std::vector<std::string> list(const std::string& folder);
  // What cannot be read or parsed becomes a problem.
  std::optional<std::string> read(const std::string& path);
  std::optional<Document> open(CatalogKind kind, const std::string& path);
  std::optional<Document> parse(CatalogKind kind, const std::string& path, std::string text);
  // Only a file's first fault is kept.
  void complain(const std::string& path, const std::string& cause);
  void complain(const Document& document, const Json& where, std::string_view what);

  std::vector<Entry> entries;
  std::vector<Problem> problems;
  std::map<std::string, std::string> stamps;
  bool only_core_events = false;

 private:
  std::set<std::string> broken_;
};

// A root is a catalog in its upstream layout, or a folder of them.
std::vector<Catalog> find_catalogs(Loader& loader, const std::string& root, bool is_partial = false);
void load_catalog(Loader& loader, const Catalog& catalog, const CoreType& core);
// Reads every file, whatever CPU it is for, and returns their paths within the catalog.
std::vector<std::string> check_catalog(Loader& loader, const Catalog& catalog);
// Whether a name from a mapfile stays within its catalog.
bool is_plain_path(std::string_view path);
// The rows after the comments, as their cells.
std::vector<std::vector<std::string>> mapfile_rows(Loader& loader, const std::string& path, std::string_view text);

}  // namespace whystall
