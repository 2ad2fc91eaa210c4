// Intel's perfmon repository, and the tab-separated files that came before it.
#include <fmt/core.h>
#include <utility>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "pmu/events/catalog_readers.hpp"

namespace whystall {
namespace {

void read_events(Loader& loader, const Document& document, const Json& rows) {
  for (const Json& row : rows.items()) {
    if (row.kind() == Json::Kind::object && row["EventCode"].text().empty()) {
      loader.complain(document, row,
                      fmt::format("the event '{}' has no EventCode", shorten(row["EventName"].text(), 80)));
      continue;
    }
    std::optional<Entry> entry = event_in(loader, document, row, pmu_of_unit(row["Unit"].text()));
    if (!entry) continue;
    loader.entries.push_back(*entry);
    // One old file has a row for each offcore register.
    if (entry->name.starts_with("OFFCORE_RESPONSE.") && entry->name.ends_with("_0") &&
        document.path.ends_with(".tsv")) {
      entry->name.resize(entry->name.size() - 2);
      loader.entries.push_back(std::move(*entry));
    }
  }
}

// Every request goes with every response.
void read_matrix(Loader& loader, const Document& document, const Json& rows) {
  struct Half {
    std::string name, description;
    u64 value;
  };
  std::vector<Half> requests;
  std::vector<Half> responses;
  for (const Json& row : rows.items()) {
    const std::optional<u64> value = parse_number(row["MATRIX_VALUE"].text());
    const bool is_request = !same_name(row["MATRIX_REQUEST"].text(), "null");
    if (!value || requests.size() + responses.size() >= 400) {
      loader.complain(document, row,
                      value ? "the matrix has more rows than the limit of 400" : "MATRIX_VALUE is not a number");
      continue;
    }
    (is_request ? requests : responses)
        .push_back({row[is_request ? "MATRIX_REQUEST" : "MATRIX_RESPONSE"].text(),
                    std::string{trim(row["DESCRIPTION"].text())}, *value});
  }
  const bool is_shifted = std::ranges::all_of(responses, [](const Half& half) { return (half.value & 0xFFFF) == 0; });
  for (const Half& request : requests) {
    for (const Half& response : responses) {
      loader.entries.push_back({.name = fmt::format("OFFCORE_RESPONSE.{}.{}", request.name, response.name),
                                .terms = fmt::format("event=0xb7,umask=0x1,offcore_rsp={:#x}",
                                                     request.value | response.value << (is_shifted ? 0 : 16)),
                                .description = fmt::format("{} {}", request.description,
                                                           response.description == "tbd" ? "" : response.description),
                                .source = document.source});
    }
  }
}

// Formulas use these mean latencies where a measured one is not to be had.
void read_latencies(Loader& loader, const Document& document) {
  for (const Json& event : document.json["Data"].items()) {
    loader.entries.push_back({.name = event.key() + ":retire_latency",
                              .terms = event["MEAN"].text(),
                              .source = document.source,
                              .flags = "metric constant"});
  }
}

bool is_for_role(std::string_view row_role, std::string_view role) {
  const std::string_view small = role == "cpu_atom" ? "Atom" : "LowPower_Atom";
  return row_role.empty() || row_role == (role.empty() || role == "cpu_core" ? "Core" : small);
}

// Such as sandybridge_core_v16.tsv.
struct TsvName {
  std::string cpu, type;
  double version = 0;
};

TsvName tsv_name(std::string_view file) {
  const std::string plain = lower(file.substr(0, file.size() - 4));
  const std::vector<std::string_view> parts = split(plain, '_');
  if (parts.size() < 2) return {};
  return {std::string{parts[0]}, std::string{parts[1]},
          parse_real(parts.back().substr(parts.back().empty() ? 0 : 1)).value_or(0)};
}

}  // namespace

std::vector<IntelFile> intel_files(Loader& loader, const std::string& path, std::string_view mapfile,
                                   const CoreType& core) {
  std::vector<IntelFile> files;
  const CpuId& cpu = core.cpu.id;
  for (const std::vector<std::string>& row : mapfile_rows(loader, path, mapfile)) {
    const std::vector<std::string_view> key = split(row[0], '-');
    const bool same_model =
        key.size() >= 3 && parse_integer(key[1]) == cpu.family && parse_integer(key[2], 16) == cpu.model;
    if (!same_model ||
        (key.size() > 3 && !matches_expression(row[0].substr(static_cast<std::size_t>(key[3].data() - row[0].data())),
                                               fmt::format("{:X}", cpu.stepping))))
      continue;
    if (row[3] != "fp_arith_inst" && is_for_role(row.size() > 6 ? row[6] : "", core.role))
      files.push_back({(row[2].starts_with('/') ? "" : "/") + row[2], row[3] == "hybridcore" ? "core" : row[3]});
  }
  // A name in the core file outranks the same name composed from the matrix.
  put_first(files, [](const IntelFile& file) { return file.type == "core"; });
  return files;
}

void read_intel(Loader& loader, const Document& document) {
  const Json json = document.json;
  const Json rows = json.kind() == Json::Kind::array ? json : json["Events"];
  const Json first = rows.size() == 0 ? rows : rows.at(0);
  if (json["Metrics"]) return read_intel_metrics(loader, document);
  if (json["Data"]) return read_latencies(loader, document);
  if (contains(document.path, "fp_arith_inst") || contains(document.path, "metricgroups"))
    return;  // neither events nor metrics
  if (first["MetricExpr"]) return read_kernel(loader, document, {}, std::nullopt);
  if (rows.kind() != Json::Kind::array || rows.size() == 0)
    return loader.complain(document, json, "it has no list of events");
  first["MATRIX_VALUE"] ? read_matrix(loader, document, rows) : read_events(loader, document, rows);
}

Expected<std::string> tsv_as_json(std::string_view text) {
  std::string rows;
  std::string_view separator;
  std::vector<std::string_view> header;
  const auto unquoted = [](std::string_view cell) {
    cell = trim(cell);
    const bool quoted = cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"');
    return quoted ? cell.substr(1, cell.size() - 2) : cell;
  };
  for (const std::string_view line : lines(text)) {
    rows += rows.empty() ? '[' : '\n';
    if (trim(line).empty() || line.starts_with('#') || line.starts_with("\"#")) continue;
    const auto offset = static_cast<std::size_t>(line.data() - text.data());
    const std::vector<std::string_view> cells = split(trim(line), '\t');
    if (header.empty() && cells.size() > 100)
      return Problem{"", place_in(text, offset) + ": it has more columns than the limit of 100"};
    if (header.empty()) {
      header = cells;
      continue;
    }
    // Only the last column, a remark, may be missing.
    if (cells.size() + 1 < header.size() || cells.size() > header.size())
      return Problem{"", fmt::format("{}: the row has {} columns, and the heading {}", place_in(text, offset),
                                     cells.size(), header.size())};
    rows.append(std::exchange(separator, ",")).append("{");
    for (std::size_t i = 0; i < cells.size(); ++i)
      rows +=
          fmt::format("{}{}:{}", i > 0 ? "," : "", json_quoted(unquoted(header[i])), json_quoted(unquoted(cells[i])));
    rows += '}';
  }
  return rows.empty() ? "[]" : rows + ']';
}

void load_intel(Loader& loader, const Catalog& catalog, const CoreType& core) {
  const std::string path = catalog.path + "/mapfile.csv";
  const std::optional<std::string> mapfile = loader.read(path);
  for (const IntelFile& file : mapfile ? intel_files(loader, path, *mapfile, core) : std::vector<IntelFile>{}) {
    const bool is_needed = file.type == "core" && !catalog.is_partial;
    if ((loader.only_core_events && file.type != "core") || (!loader.exists(catalog.path + file.path) && !is_needed))
      continue;
    if (const auto document = loader.open(CatalogKind::intel, catalog.path + file.path)) read_intel(loader, *document);
  }
}

void load_intel_tsv(Loader& loader, const Catalog& catalog, const CoreType& core) {
  std::map<std::string, std::pair<double, std::string>> newest;
  for (const std::string& folder : {catalog.path, fmt::format("{}/{}", catalog.path, upper(core.cpu.name))}) {
    for (const std::string& file : loader.list(folder)) {
      const TsvName name = file.ends_with(".tsv") ? tsv_name(file) : TsvName{};
      if (!name.cpu.empty() && (core.cpu.is_called(name.cpu) || folder != catalog.path))
        newest[name.type] = std::max(newest[name.type], {name.version, fmt::format("{}/{}", folder, file)});
    }
  }
  for (const char* type : {"core", "offcore", "matrix", "uncore"}) {
    if (const auto document =
            newest.contains(type) ? loader.open(CatalogKind::intel_tsv, newest[type].second) : std::nullopt)
      read_intel(loader, *document);
  }
}

}  // namespace whystall
