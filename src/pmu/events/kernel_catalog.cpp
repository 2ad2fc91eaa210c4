// Linux's tools/perf/pmu-events.
#include <fmt/core.h>

#include "base/text.hpp"
#include "pmu/events/catalog_readers.hpp"

namespace whystall {
namespace {

bool row_matches(const std::string& key, const CpuId& cpu) {
  if (cpu.vendor == Vendor::arm) {
    const CpuId row = parse_cpu_id(key).value_or(CpuId{});
    return row.vendor == Vendor::arm && row.family == cpu.family && row.model == cpu.model &&
           cpu.stepping >= row.stepping;
  }
  return matches_expression(key, cpu.text) ||
         (cpu.is_x86() && matches_expression(key, cpu.text.substr(0, cpu.text.rfind('-'))));
}

// The tree is written in the names of a metric's groups.
Entry metric_in(const Document& document, const Json& row) {
  Entry entry{.name = row["MetricName"].text(),
              .terms = row["MetricExpr"].text(),
              .description = description_in(row),
              .source = document.source,
              .flags = "metric",
              .scale = row["ScaleUnit"].text(),
              .compat = row["Compat"].text(),
              .groups = row["MetricGroup"].text(),
              .threshold = row["MetricThreshold"].text()};
  for (const std::string_view group : split(entry.groups, ';')) {
    if ((group.starts_with("TopdownL") || group.starts_with("PipelineL")) &&
        parse_integer(group.substr(group.rfind('L') + 1)))
      entry.level = group.substr(group.rfind('L') + 1);
    if (group.ends_with("_group") && !group.starts_with("tma_L")) entry.parent = group.substr(0, group.size() - 6);
  }
  entry.mark("node",
             !entry.level.empty() && !entry.name.starts_with("tma_info") && !entry.name.starts_with("tma_bottleneck"));
  entry.mark(row["MetricConstraint"].text(), static_cast<bool>(row["MetricConstraint"]));
  constexpr std::string_view lead = "Sample with: ";
  if (const std::size_t at = entry.description.find(lead); at != std::string::npos)
    entry.locate = entry.description.substr(at + lead.size(), entry.description.find(". ", at) - at - lead.size());
  return entry;
}

void read_row(Loader& loader, const Document& document, const Json& row, std::optional<std::string_view> role) {
  const std::string unit = row["Unit"].text();
  const bool is_core = unit.empty() || unit == "core" || unit == "cpu" || unit.starts_with("cpu_");
  if (role && unit.starts_with("cpu_") && unit != (role->empty() ? "cpu_core" : *role)) return;
  if (row["MetricName"] && row["MetricExpr"].text().empty())
    return loader.complain(document, row, "a metric has no MetricExpr");
  if (row["MetricName"]) loader.entries.push_back(metric_in(document, row));
  // Such files also hold the counts of counters, and a formula's notes.
  if (row["MetricName"] && !row["EventCode"]) return;
  if (!row["EventName"] && !row["EventCode"] && row.kind() == Json::Kind::object) return;
  if (std::optional<Entry> entry = event_in(loader, document, row, is_core ? "" : pmu_of_unit(unit)))
    loader.entries.push_back(std::move(*entry));
}

void read_folder(Loader& loader, const std::string& folder, const StandardEvents& standard, std::string_view role) {
  for (const std::string& name : loader.list(folder)) {
    if (!name.ends_with(".json") ||
        (loader.only_core_events && (name.starts_with("uncore") || contains(name, "metric"))))
      continue;
    if (const auto document = loader.open(CatalogKind::kernel, fmt::format("{}/{}", folder, name)))
      read_kernel(loader, *document, standard, role);
  }
}

}  // namespace

StandardEvents standard_events(Loader& loader, const std::string& folder) {
  StandardEvents standard;
  for (const std::string& name : loader.list(folder)) {
    auto document =
        name.ends_with(".json") ? loader.open(CatalogKind::kernel, fmt::format("{}/{}", folder, name)) : std::nullopt;
    if (!document) continue;
    standard.files.push_back(document->parsed);
    for (const Json& row : document->json.items())
      standard.rows[lower(row[row["EventName"] ? "EventName" : "MetricName"].view())] = row;
  }
  return standard;
}

std::optional<std::string> kernel_folder(Loader& loader, const std::string& path, std::string_view mapfile,
                                         const CpuId& cpu) {
  for (const std::vector<std::string>& row : mapfile_rows(loader, path, mapfile)) {
    if (row_matches(row[0], cpu)) return row[2];
  }
  return std::nullopt;
}

void read_kernel(Loader& loader, const Document& document, const StandardEvents& standard,
                 std::optional<std::string_view> role) {
  if (document.path.ends_with("metricgroups.json")) return;
  if (document.json.kind() != Json::Kind::array)
    return loader.complain(document, document.json, "it is not a list of events");
  for (const Json& row : document.json.items()) {
    if (!row["ArchStdEvent"]) {
      read_row(loader, document, row, role);
    } else if (const auto found = standard.rows.find(lower(row["ArchStdEvent"].view())); found != standard.rows.end()) {
      read_row(loader, document, row.with_defaults(found->second), role);
    } else {
      loader.complain(document, row,
                      fmt::format("the architecture defines no '{}'", shorten(row["ArchStdEvent"].text(), 80)));
    }
  }
}

void load_kernel(Loader& loader, const Catalog& catalog, const CoreType& core) {
  const std::string arch = fmt::format("{}/arch/{}", catalog.path, core.cpu.id.architecture());
  const std::string path = arch + "/mapfile.csv";
  const std::optional<std::string> mapfile = loader.exists(path) ? loader.read(path) : std::nullopt;
  if (!mapfile) return;
  const std::optional<std::string> folder = kernel_folder(loader, path, *mapfile, core.cpu.id);
  const bool wants_system = core.cpu.id.vendor == Vendor::arm && !loader.only_core_events;
  if (!folder && !wants_system) return;
  const StandardEvents standard = standard_events(loader, arch);
  if (folder) read_folder(loader, fmt::format("{}/{}", arch, *folder), standard, core.role);
  // The PMUs of a system on a chip go by their own identifier, whatever the cores are.
  for (const std::string& maker : wants_system ? loader.list(arch) : std::vector<std::string>{}) {
    for (const std::string& chip : loader.list(fmt::format("{}/{}", arch, maker)))
      read_folder(loader, fmt::format("{}/{}/{}/sys", arch, maker, chip), standard, "");
  }
}

}  // namespace whystall
