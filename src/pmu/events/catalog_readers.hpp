// Each vendor's format. A `read_` function takes one file, and a `load_` function chooses a core's files.
#pragma once

#include "pmu/events/catalog.hpp"

namespace whystall {

// One event in the fields that Intel and the kernel share. `unit` is the PMU's family.
std::optional<Entry> event_in(Loader& loader, const Document& document, const Json& row, std::string unit);
// The kernel's name for a catalog's `Unit`.
std::string pmu_of_unit(std::string_view unit);
std::string description_in(const Json& row);

struct IntelFile {
  std::string path;  // within the catalog, starting with a slash
  std::string type;  // the mapfile's EventType
};

std::vector<IntelFile> intel_files(Loader& loader, const std::string& path, std::string_view mapfile,
                                   const CoreType& core);
// Events, an offcore matrix, metrics or latencies, as its content shows.
void read_intel(Loader& loader, const Document& document);
void read_intel_metrics(Loader& loader, const Document& document);
// As the JSON that later catalogs use, with each row on the line that it had.
Expected<std::string> tsv_as_json(std::string_view text);
void load_intel(Loader& loader, const Catalog& catalog, const CoreType& core);
void load_intel_tsv(Loader& loader, const Catalog& catalog, const CoreType& core);

// The events and metrics that an architecture's CPUs refer to, by lower-case name.
struct StandardEvents {
  std::vector<JsonDocument> files;
  std::map<std::string, Json> rows;
};

StandardEvents standard_events(Loader& loader, const std::string& folder);
std::optional<std::string> kernel_folder(Loader& loader, const std::string& path, std::string_view mapfile,
                                         const CpuId& cpu);
// Without a role, it reads those of every type of core.
void read_kernel(Loader& loader, const Document& document, const StandardEvents& standard,
                 std::optional<std::string_view> role);
void load_kernel(Loader& loader, const Catalog& catalog, const CoreType& core);

void read_arm_data(Loader& loader, const Document& document);
void read_arm_telemetry(Loader& loader, const Document& document);
void load_arm_data(Loader& loader, const Catalog& catalog, const CoreType& core);
void load_arm_telemetry(Loader& loader, const Catalog& catalog, const CoreType& core);

}  // namespace whystall
