#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/source_options.hpp"
#include "export/event_json.hpp"
#include "export/event_text.hpp"
#include "pmu/events/resolve.hpp"
#include "pmu/events/store.hpp"

namespace whystall {
namespace {

constexpr std::string_view catalog_head = R"(Installs and shows the vendors' event files.

Usage: whystall catalog update [OPTIONS]
       whystall catalog import [OPTIONS] FOLDER
       whystall catalog status [OPTIONS])";
constexpr std::string_view catalog_tail = R"(Examples:
  whystall catalog update                    for this CPU
  whystall catalog update --force-cpu spr
  whystall catalog import ~/src/linux        without a network
  whystall catalog status --all              read every file

Nothing is replaced unless every new file is sound.)";

void count_sources(Sources& sources, std::size_t core, std::vector<CatalogStatus::Source>& counts) {
  const Index& index = sources.index(core);
  const auto first = static_cast<std::ptrdiff_t>(counts.size());
  for (std::size_t row = 0; row < index.size(); ++row) {
    const Entry entry = index.entry(row);
    auto at =
        std::ranges::find(counts.begin() + first, counts.end(), entry.source_kind(), &CatalogStatus::Source::kind);
    if (at == counts.end())
      at =
          counts.insert(at, {sources.core_count() > 1 ? sources.core(core).pmu : "", std::string{entry.source_kind()}});
    if (!entry.is("constant")) ++(entry.is("metric") ? at->metrics : at->events);
  }
}

int show_status(const Given& given, Sources& sources, bool reads_all) {
  CatalogStatus status{sources.core(0).cpu.title, sources.core(0).cpu.id.text, sources.folders().store, {}, {}, {}};
  for (std::size_t core = 0; core < sources.core_count(); ++core) count_sources(sources, core, status.sources);
  Loader loader;
  loader.problems = sources.problems();
  for (const Catalog& catalog : find_catalogs(loader, sources.folders())) {
    status.catalogs.push_back({std::string{names_of(catalog.kind).title}, catalog.path});
    if (reads_all) status.catalogs.back().files = check_catalog(loader, catalog).size();
  }
  for (const Problem& problem : loader.problems) status.findings.push_back(finding_from("broken-catalog", problem));
  if (const std::string advice = catalog_advice(sources); !advice.empty())
    status.findings.push_back({"no-catalog", "only some of this CPU's events are known",
                               "they come from libpfm4 and whystall's recipes", advice});
  return print(given.has("json") ? status_json(status) : status_text(status, style_for(STDOUT_FILENO)),
               loader.problems.empty() ? 0 : exit_bad_usage);
}

int update(const Given& given, Sources& sources, long timeout_s) {
  std::vector<CoreType> cores = sources.platform().cores;
  for (const CpuModel& cpu : given.has("all") ? known_cpus() : std::vector<CpuModel>{})
    append(cores, core_types_of(cpu));
  const Expected<std::size_t> files = update_catalogs(given, sources.folders().store, cores, timeout_s);
  if (!files) return complain(files.problem(), exit_measuring_failed);
  return given.has("json") ? 0 : print(fmt::format("Installed {} files.\n\n", *files));
}

int import(const Given& given, const Sources& sources) {
  const Expected<Delivery> delivery = collect_catalogs(given.operands[1]);
  if (!delivery) return complain(delivery.problem(), exit_bad_usage);
  if (const std::optional<Problem> problem = install_catalogs(sources.folders().store, *delivery))
    return complain(*problem, exit_measuring_failed);
  std::string text;
  for (const auto& [kind, files] : *delivery)
    text += fmt::format("Installed {} files of {}.\n", files.size(), names_of(kind).title);
  return given.has("json") ? 0 : print(text + '\n');
}

int act(Given& given) {
  const std::string action = given.operands.empty() ? "" : given.operands.front();
  if (!has_word("update import status", action)) given.refuse("say update, import or status");
  if (given.operands.size() != (action == "import" ? 2 : 1))
    given.refuse(action == "import" ? "name one folder to import" : action + " takes no other argument");
  const int timeout_s = given.number("timeout", 1, 3600).value_or(30);
  const Expected<std::unique_ptr<Sources>> sources = open_sources(given);
  if (!sources) return complain(sources.problem(), exit_bad_usage);
  if (action == "status") return show_status(given, **sources, given.has("all"));
  if (const int status = action == "update" ? update(given, **sources, timeout_s) : import(given, **sources);
      status != 0)
    return status;
  Sources renewed{(*sources)->platform(), (*sources)->folders()};
  return show_status(given, renewed, false);
}

}  // namespace

int catalog_command(std::vector<std::string> arguments) {
  const std::vector<Option> options =
      with_source_options({{"all", 0, "", "for every known CPU"},
                           {"timeout", 0, "SECONDS", "give up on a silent server after so long (30)"},
                           {"json", 0, "", "write JSON"}});
  return with_options({"whystall catalog", catalog_head, options, catalog_tail}, std::move(arguments), act);
}

}  // namespace whystall
