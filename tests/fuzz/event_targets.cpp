#include <cmath>

#include "base/text.hpp"
#include "cli/stat_options.hpp"
#include "fuzz/targets.hpp"
#include "model/formula.hpp"
#include "pmu/events/catalog_readers.hpp"
#include "pmu/events/index.hpp"
#include "pmu/events/spelling.hpp"

namespace whystall {
namespace {

void event_list(std::string_view input) {
  const Expected<std::vector<SpeltGroup>> groups = parse_event_list(input);
  for (const SpeltGroup& group : groups ? *groups : std::vector<SpeltGroup>{}) {
    require(!group.members.empty());
    for (const std::string& member : group.members) {
      Modifiers modifiers;
      std::vector<Term> terms;
      const Expected<Spelling> spelling = parse_spelling(member);
      for (const std::string& suffix : spelling ? spelling->suffixes : std::vector<std::string>{})
        require(apply_suffix(suffix, modifiers, terms) || modifiers.letters.size() < member.size());
    }
  }
}

void terms(std::string_view input) {
  const auto [layout, text] = cut(input, ' ');
  Pmu pmu;
  if (const std::optional<Format> format = parse_format("event", layout)) pmu.formats.push_back(*format);
  if (const Expected<Config> config = pack(parse_terms(text), pmu))
    require(*pack(parse_terms(terms_for(*config, pmu)), pmu) == *config);
}

void formula(std::string_view input) {
  const Expected<Formula> parsed = Formula::parse(input);
  if (!parsed) return;
  const Formula::Values values = [&](std::size_t name) {
    return std::optional{static_cast<double>(parsed->names().at(name).size())};
  };
  require(std::isfinite(parsed->evaluate(values).value_or(0)) &&
          parsed->needed(values).size() <= parsed->names().size());
}

// Whatever was read must come back from the index.
void require_indexed(const Loader& loader) {
  const Index index = Index::of(loader);
  require(Index::from_bytes(index.bytes()).has_value() && index.size() == loader.entries.size());
  for (const Entry& entry : loader.entries) require(entry.is("metric") || !index.events_called(entry.name).empty());
}

void catalog(std::string_view input) {
  Loader loader;
  for (const CatalogKind kind : {CatalogKind::intel, CatalogKind::intel_tsv}) {
    const std::optional<Document> document = loader.parse(kind, "file", std::string{input});
    if (!document) continue;
    read_intel(loader, *document);
    read_kernel(loader, *document, {}, std::nullopt);
    read_arm_data(loader, *document);
    read_arm_telemetry(loader, *document);
  }
  require_indexed(loader);
}

void mapfile(std::string_view input) {
  static const CoreType core = core_types_of(*model_called("skx")).front();
  Loader loader;
  for (const IntelFile& file : intel_files(loader, "file", input, core)) require(is_plain_path(file.path));
  require(is_plain_path(kernel_folder(loader, "file", input, core.cpu.id).value_or("none")));
}

// The input is pairs of a place and a byte, with which a sound index is damaged.
void index(std::string_view input) {
  Loader loader;
  loader.entries = {{.name = "FIRST", .terms = "event=1"}, {.name = "second", .description = "More."}};
  loader.complain("file", "line 1");
  std::string bytes{Index::of(loader).bytes()};
  for (std::size_t i = 0; i + 1 < input.size(); i += 2) bytes[static_cast<u8>(input[i]) % bytes.size()] = input[i + 1];
  const std::optional<Index> damaged = Index::from_bytes(bytes);
  for (std::size_t row = 0; damaged && row < damaged->size(); ++row)
    require(damaged->entry(row).name.size() < bytes.size());
  require(!damaged || damaged->events_called("first").size() + damaged->problems().size() < bytes.size());
}

void machine_file(std::string_view input) {
  const Expected<SystemFiles> files = parse_machine_file(input);
  if (!files) return;
  Platform platform = platform_of(*files);
  require(!platform.cores.empty());
  for (const std::string& name : platform.pmus.names()) {
    const Pmu* pmu = platform.pmus.find(name);
    require(pmu == nullptr || pmu->name == name);
  }
}

void cpu_id(std::string_view input) {
  if (const std::optional<CpuId> id = parse_cpu_id(input)) require(!model_of(*id).recipes.empty());
}

void stat_line(std::string_view input) {
  const std::vector<std::string_view> pieces = split(input, ' ');
  auto parsed = parse_options(stat_usage(), {pieces.begin(), pieces.end()});
  if (auto* given = std::get_if<Given>(&parsed)) require(stat_request(*given).runs >= 0);
}

constexpr auto event_targets = std::to_array<FuzzTarget>({
    {"event list", event_list, "a:c1:u,n{b,cpu/event=0x1,name='x,y'/k}:p,snb::X:Y,mem:0x10/8:w"},
    {"terms", terms, "config:0-7,32-35 event=0x1a0,config1=7"},
    {"formula", formula, R"(min(a, 2e3) / (cpu@x\,c\=1@ - -1) if has_event(y) & #SMT_on > = 1 else "z"[0])"},
    {"events", catalog,
     R"([{"EventName": "A.B", "EventCode": "0xB7, 0xBB", "MSRIndex": "0x1a6", "MSRValue": "1", "Counter": "0,1"}])"},
    {"metrics", catalog,
     R"({"Metrics": [{"MetricName": "M", "Level": 1, "Formula": "a / 2", "Events": [{"Name": "A", "Alias": "a"}]}]})"},
    {"Arm events", catalog,
     R"({"events": {"A": {"code": "0x1"}}, "metrics": {"m": {"formula": "A", "units": "percent"}}})"},
    {"TSV", catalog, "# note\nEventCode\tUMask\tEventName\n0xF5\t0x09\tA.B\n"},
    {"mapfile", mapfile, "GenuineIntel-6-(55|4E)-[0-4],V1,/SKX/core.json,core,,,\n"},
    {"index", index, "\xF0x"},
    {"machine file", machine_file,
     "/proc/cpuinfo\tvendor_id: GenuineIntel\\ncpu family: 6\\nmodel: "
     "151\n/sys/bus/event_source/devices/cpu_atom/cpus\t0-3\n"
     "/sys/bus/event_source/devices/cpu_atom/type\t8\n"},
    {"CPU id", cpu_id, "GenuineIntel-6-55-7"},
    {"stat's line", stat_line, "-ddr 3 -x, -e a,b -C 0-1 --per-core --control fd:3,4 -I 10 -- a -b"},
});

}  // namespace

std::span<const FuzzTarget> event_fuzz_targets() { return event_targets; }

}  // namespace whystall
