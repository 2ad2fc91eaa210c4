#include "pmu/events/catalog.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/folders.hpp"
#include "base/text.hpp"
#include "pmu/events/catalog_readers.hpp"

namespace whystall {
namespace {

bool has_file_ending(Loader& loader, const std::string& folder, std::string_view ending) {
  return std::ranges::any_of(loader.list(folder), [&](const std::string& name) { return name.ends_with(ending); });
}

std::optional<Catalog> catalog_at(Loader& loader, const std::string& path) {
  for (const char* inside : {"", "/pmu-events", "/tools/perf/pmu-events"}) {
    const std::string arch = path + inside + "/arch";
    for (const std::string& name : loader.list(arch)) {
      if (loader.exists(fmt::format("{}/{}/mapfile.csv", arch, name)))
        return Catalog{CatalogKind::kernel, path + inside};
    }
  }
  if (loader.exists(path + "/mapfile.csv")) return Catalog{CatalogKind::intel, path};
  if (loader.exists(path + "/data/pmu/cpu")) return Catalog{CatalogKind::arm_telemetry, path};
  if (has_file_ending(loader, path + "/pmu", ".json")) return Catalog{CatalogKind::arm_data, path};
  return std::nullopt;
}

// Intel's old site has a folder for each CPU, and no mapfile for these files.
bool holds_tsv(Loader& loader, const std::string& path) {
  return std::ranges::any_of(loader.list(path), [&](const std::string& name) {
    return name.ends_with(".tsv") ||
           (name == upper(name) && has_file_ending(loader, fmt::format("{}/{}", path, name), ".tsv"));
  });
}

void find_files(Loader& loader, const std::string& root, const std::string& inside, std::vector<std::string>& found) {
  if (std::ranges::count(inside, '/') > 6) return;  // a link may lead in a circle
  for (const std::string& name : loader.list(root + inside)) {
    const std::string path = fmt::format("{}/{}", inside, name);
    if (is_folder(root + path)) {
      find_files(loader, root, path, found);
    } else if (name.ends_with(".json") || name.ends_with(".tsv") || name == "mapfile.csv") {
      found.push_back(path);
    }
  }
}

bool belongs(CatalogKind kind, std::string_view path) {
  switch (kind) {
    case CatalogKind::intel: return !path.starts_with("/scripts/") && !path.ends_with(".tsv");
    case CatalogKind::arm_telemetry: return path.starts_with("/data/pmu/cpu/") && path.ends_with(".json");
    case CatalogKind::kernel: return path.starts_with("/arch/") && !path.starts_with("/arch/test/");
    case CatalogKind::arm_data: return path.starts_with("/pmu/") && !path.ends_with("schema.json");
    default: return path.ends_with(".tsv");
  }
}

}  // namespace

bool Loader::exists(const std::string& path) { return !(stamps[path] = stamp_of(path)).empty(); }

std::vector<std::string> Loader::list(const std::string& folder) {
  return exists(folder) ? list_folder(folder) : std::vector<std::string>{};
}

std::optional<std::string> Loader::read(const std::string& path) {
  exists(path);
  Expected<std::string> text = read_file(path, catalog_file_limit);
  if (text) return std::move(*text);
  complain(path, text.problem().cause);
  return std::nullopt;
}

std::optional<Document> Loader::open(CatalogKind kind, const std::string& path) {
  std::optional<std::string> text = read(path);
  return text ? parse(kind, path, std::move(*text)) : std::nullopt;
}

std::optional<Document> Loader::parse(CatalogKind kind, const std::string& path, std::string text) {
  // The index ends its texts with NUL, so one within a name would cut it short.
  if (const std::size_t nul = std::min(text.find('\0'), text.find("\\u0000")); nul != std::string::npos) {
    complain(path, place_in(text, nul) + ": it holds a NUL character, and must be UTF-8 text");
    return std::nullopt;
  }
  Expected<std::string> as_json = kind == CatalogKind::intel_tsv ? tsv_as_json(text) : std::move(text);
  const Expected<JsonDocument> json = as_json ? JsonDocument::parse(*as_json) : as_json.problem();
  if (json)
    return Document{path, fmt::format("{}, {}", names_of(kind).title, path), std::move(*as_json), *json, json->root()};
  complain(path, json.problem().cause);
  return std::nullopt;
}

void Loader::complain(const std::string& path, const std::string& cause) {
  if (broken_.insert(path).second)
    problems.push_back({fmt::format("the catalog file '{}' is broken", path), cause,
                        "repair or remove it, or run: whystall catalog update"});
}

void Loader::complain(const Document& document, const Json& where, std::string_view what) {
  // Counting lines for each of many faults would take quadratic time.
  if (!broken_.contains(document.path))
    complain(document.path, fmt::format("{}: {}", place_in(document.text, document.parsed.offset_of(where)), what));
}

std::vector<Catalog> find_catalogs(Loader& loader, const std::string& root, bool is_partial) {
  std::vector<Catalog> found;
  const auto look_in = [&](const std::string& path) {
    if (std::optional<Catalog> catalog = catalog_at(loader, path)) found.push_back(std::move(*catalog));
    if (holds_tsv(loader, path)) found.push_back({CatalogKind::intel_tsv, path});
  };
  look_in(root);
  for (const std::string& name : found.empty() ? loader.list(root) : std::vector<std::string>{}) {
    if (const std::string path = fmt::format("{}/{}", root, name); is_folder(path)) look_in(path);
  }
  for (Catalog& catalog : found) catalog.is_partial = is_partial;
  std::ranges::stable_sort(found, {}, &Catalog::kind);
  return found;
}

void load_catalog(Loader& loader, const Catalog& catalog, const CoreType& core) {
  const Vendor vendor = core.cpu.id.vendor;
  if (catalog.kind == CatalogKind::kernel && vendor != Vendor::other) load_kernel(loader, catalog, core);
  if (catalog.kind == CatalogKind::intel && vendor == Vendor::intel) load_intel(loader, catalog, core);
  if (catalog.kind == CatalogKind::intel_tsv && vendor == Vendor::intel) load_intel_tsv(loader, catalog, core);
  if (catalog.kind == CatalogKind::arm_data && vendor == Vendor::arm) load_arm_data(loader, catalog, core);
  if (catalog.kind == CatalogKind::arm_telemetry && vendor == Vendor::arm) load_arm_telemetry(loader, catalog, core);
}

std::vector<std::string> check_catalog(Loader& loader, const Catalog& catalog) {
  std::vector<std::string> files;
  find_files(loader, catalog.path, "", files);
  std::erase_if(files, [&](const std::string& file) { return !belongs(catalog.kind, file); });
  std::map<std::string, StandardEvents> standard;
  for (const std::string& file : files) {
    const std::string path = catalog.path + file;
    if (file.ends_with(".csv")) {
      if (const std::optional<std::string> text = loader.read(path)) mapfile_rows(loader, path, *text);
      continue;
    }
    const std::optional<Document> document = loader.open(catalog.kind, path);
    if (!document) continue;
    if (catalog.kind == CatalogKind::kernel) {
      const std::string arch = catalog.path + file.substr(0, file.find('/', std::string_view{"/arch/"}.size()));
      if (!standard.contains(arch)) standard[arch] = standard_events(loader, arch);
      read_kernel(loader, *document, standard[arch], std::nullopt);
    } else if (catalog.kind == CatalogKind::arm_data) {
      read_arm_data(loader, *document);
    } else if (catalog.kind == CatalogKind::arm_telemetry) {
      read_arm_telemetry(loader, *document);
    } else {
      read_intel(loader, *document);
    }
    loader.entries.clear();
  }
  return files;
}

bool is_plain_path(std::string_view path) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789_-./";
  return !path.empty() && path.size() < 200 && !contains(path, "..") &&
         lower(path).find_first_not_of(allowed) == std::string::npos;
}

std::vector<std::vector<std::string>> mapfile_rows(Loader& loader, const std::string& path, std::string_view text) {
  constexpr std::size_t most_rows = 10'000;
  std::vector<std::vector<std::string>> rows;
  int number = 0;
  for (const std::string_view line : lines(text)) {
    ++number;
    std::vector<std::string> cells;
    for (const std::string_view cell : split(line, !contains(line, ",") && contains(line, ";") ? ';' : ','))
      cells.emplace_back(trim(replace_all(cell, "\"", "")));
    if (cells[0].empty() || cells[0].starts_with('#') || same_name(cells[0], "Family-model")) continue;
    if (cells.size() < 4 || !is_plain_path(cells[2])) {
      loader.complain(
          path,
          fmt::format("line {}: a row needs a CPU, a version, a file name within the catalog and a type", number));
    } else if (rows.size() == most_rows) {
      loader.complain(path, fmt::format("line {}: it has more rows than the limit of {}", number, most_rows));
    } else {
      rows.push_back(std::move(cells));
    }
  }
  if (rows.empty()) loader.complain(path, "line 1: it names no CPU");
  return rows;
}

}  // namespace whystall
