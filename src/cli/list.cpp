#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/source_options.hpp"
#include "export/event_json.hpp"
#include "export/event_text.hpp"
#include "pmu/events/resolve.hpp"
#include "pmu/events/search.hpp"

namespace whystall {
namespace {

constexpr std::string_view list_head = R"(Finds events and metrics by their names and descriptions.

Usage: whystall list [OPTIONS] [PATTERN...])";
constexpr std::string_view list_tail = R"(Examples:
  whystall list stall
  whystall list 'l3*miss' load       all patterns must match
  whystall list --force-cpu zen4 --metrics
  whystall list --cpus)";

std::string names_in(const Listing& listing) {
  std::string names;
  for (const ListedEvent& event : listing.events) names += printable(event.name) + '\n';
  for (const ListedPmu& pmu : listing.pmus) names += printable(pmu.name) + '\n';
  for (const ListedCpu& cpu : listing.cpus) names += cpu.name + '\n';
  return names;
}

int list_matches(Given& given) {
  const Expected<std::unique_ptr<Sources>> opened = open_sources(given);
  if (!opened) return complain(opened.problem(), exit_bad_usage);
  Sources& sources = **opened;
  const bool is_narrowed = std::ranges::any_of(
      given.options, [](const auto& option) { return has_word("events metrics tracepoints pmus cpus", option.first); });
  const Search search{given.operands, !is_narrowed || given.has("events"), !is_narrowed || given.has("metrics"),
                      given.has("tracepoints") || (!is_narrowed && contains(join(given.operands, " "), ":")),
                      given.has("deprecated")};
  Listing listing{sources.core(0).cpu.title, search_events(sources, search), {}, {}};
  if (given.has("countable"))
    std::erase_if(listing.events, [](const ListedEvent& event) { return event.is_countable != true; });
  if (given.has("pmus")) listing.pmus = search_pmus(sources, search);
  if (given.has("cpus")) listing.cpus = search_cpus(search);

  std::vector<Finding> findings = catalog_findings(sources);
  if (const std::string advice = search.events || search.metrics ? catalog_advice(sources) : ""; !advice.empty())
    findings.push_back({"no-catalog", "the list may be incomplete",
                        "it comes from libpfm4, the kernel and whystall's recipes", advice});
  if (given.has("tracepoints") && tracepoint_folder(sources).empty()) {
    findings.push_back({"denied", "no tracepoint is listed", "/sys/kernel/tracing is not mounted, or may not be read",
                        "as root, run: mount -t tracefs -o mode=755 tracefs /sys/kernel/tracing"});
  }
  if (given.has("json")) return print(listing_json(listing, findings));
  if (given.has("names")) return print(names_in(listing));
  const std::string text = listing_text(listing, style_for(STDOUT_FILENO, given.has("verbose")));
  const int status = print(text);
  if (text.empty()) write_all(STDERR_FILENO, "Nothing matches.\n");
  warn(findings);
  return status;
}

}  // namespace

int list_command(std::vector<std::string> arguments) {
  const std::vector<Option> options = with_source_options({{"events", 0, "", "only events"},
                                                           {"metrics", 0, "", "only metrics"},
                                                           {"tracepoints", 0, "", "the kernel's tracepoints"},
                                                           {"pmus", 0, "", "the machine's PMUs"},
                                                           {"cpus", 0, "", "the CPUs that --force-cpu knows"},
                                                           {"countable", 0, "", "only what this machine can count"},
                                                           {"deprecated", 0, "", "also deprecated events"},
                                                           {"verbose", 'v', "", "whole descriptions, and formulas"},
                                                           {"names", 0, "", "write only the names, one a line"},
                                                           {"json", 0, "", "write JSON"}});
  return with_options({"whystall list", list_head, options, list_tail}, std::move(arguments), list_matches);
}

}  // namespace whystall
