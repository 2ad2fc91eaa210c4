#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/source_options.hpp"
#include "export/event_json.hpp"
#include "pmu/events/perf_command.hpp"

namespace whystall {
namespace {

constexpr std::string_view perf_head =
    R"(Runs the installed perf, with the event names of stat, record and top translated.

Usage: whystall perf [OPTIONS] PERF-ARGUMENTS...)";
constexpr std::string_view perf_tail = R"(Examples:
  whystall perf stat -e cycle_activity.stalls_l3_miss ./program
  whystall perf record -e mem_load_retired.l3_miss:pp ./program
  whystall perf --print --force-cpu skx stat -e uops_executed.thread:c1 -a

The exit status is perf's.)";

int become_perf(std::vector<std::string> arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  ::execvp(pointers[0], pointers.data());
  const int error = errno;
  if (error != ENOENT) return complain(system_problem("cannot run perf", error), 126);
  return complain({"cannot run perf", "it is not installed",
                   "install the package linux-perf (Ubuntu: linux-tools-generic), or use whystall stat"},
                  127);
}

int translate_and_run(Given& given, std::vector<std::string> arguments) {
  const Expected<std::unique_ptr<Sources>> sources = open_sources(given);
  if (!sources) return complain(sources.problem(), exit_bad_usage);
  Expected<PerfCommand> command = translate_for_perf(**sources, std::move(arguments));
  if (!command) return complain(command.problem(), exit_bad_usage);
  append(command->findings, catalog_findings(**sources));
  if (given.has("json")) return print(command_json(command->arguments, command->findings));
  warn(command->findings);
  return given.has("print") ? print(shell_line(command->arguments) + '\n') : become_perf(command->arguments);
}

}  // namespace

int perf_command(std::vector<std::string> arguments) {
  const Usage usage{"whystall perf", perf_head,
                    with_source_options({{"print", 0, "", "show the command instead of running it"},
                                         {"json", 0, "", "the same, as JSON"}}),
                    perf_tail};
  // Ours end at the first argument that is not one of them, which may be an option of perf's.
  auto end = arguments.begin();
  while (end != arguments.end()) {
    const auto ours = std::ranges::find_if(
        usage.options, [&](const Option& each) { return cut(*end, '=').first == "--" + std::string{each.name}; });
    if (ours == usage.options.end() && *end != "--help" && *end != "-h" && *end != "--manual-page") break;
    end += ours != usage.options.end() && !ours->value.empty() && !contains(*end, "=") && end + 1 != arguments.end()
               ? 2
               : 1;
  }
  const std::vector<std::string> theirs{end + (end != arguments.end() && *end == "--" ? 1 : 0), arguments.end()};
  arguments.erase(end, arguments.end());
  return with_options(usage, std::move(arguments), [&](Given& given) { return translate_and_run(given, theirs); });
}

}  // namespace whystall
