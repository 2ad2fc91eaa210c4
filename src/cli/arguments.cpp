#include "cli/arguments.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"

namespace whystall {
namespace {

constexpr std::string_view head = R"(Says what the CPU was waiting for, where in the source, and what to try.

Usage: whystall [run] [OPTIONS] [--] COMMAND [ARGUMENTS...]
       whystall [run] [OPTIONS] -p PID [-- COMMAND]

Other commands, each with its own --help:
  stat      count events, as perf stat does
  list      find events and metrics
  event     turn any spelling of an event into all the others
  perf      run perf with event names translated
  catalog   install the vendors' event files)";
constexpr std::string_view tail = R"(Examples:
  whystall ./program input.txt          why does it stall, and where?
  whystall -D 500 -I 1000 ./program     skip its set-up, then show each second
  whystall -r 20 ./short-program        pool 20 runs
  whystall -p 1234 -- sleep 5           watch a running process for 5 s
  whystall -- sh -c 'zcat a.gz | sort'  measure a pipeline

The report goes to stderr. The exit status is the command's; 2 for bad usage,
and 125 if measuring failed.)";

Usage usage() {
  return {"whystall",
          head,
          {{"pid", 'p', "PID,...", "attach to processes, until Ctrl-C or COMMAND's end"},
           {"delay", 'D', "MS", "start measuring after so many milliseconds"},
           {"freq", 'F', "HZ", "samples per CPU second (about 1000)"},
           {"repeat", 'r', "N", "run N times and pool the samples"},
           {"interval-print", 'I', "MS", "show phases of this length"},
           {"per-thread", 0, "", "show each thread"},
           {"verbose", 'v', "", "show every node and hot spot"},
           {"output", 'o', "FILE", "write the report to a file"},
           {"save", 0, "FILE", "write the result as JSON"},
           {"method", 0, "NAME", "auto or sampled"},
           {"sampler", 0, "NAME", "auto, timer or ptrace"},
           {"no-replay", 0, "", "watch with breakpoints instead; less accurate"},
           {"no-ptrace", 0, "", "never stop a thread; implies --no-replay"},
           {"version", 0, "", "show the version"}},
          tail,
          true};
}

RunRequest request_of(Given& given) {
  constexpr int day_ms = 86'400'000;
  RunRequest request;
  MeasureOptions& measure = request.measure;
  measure.command = given.operands;
  measure.processes = given.ids("pid");
  measure.delay_s = given.number("delay", 0, day_ms).value_or(0) / 1000.0;
  measure.rate_hz = given.number("freq", 1, 50'000).value_or(0);
  measure.runs = given.number("repeat", 1, 100'000).value_or(1);
  measure.splits.interval_s = given.number("interval-print", 10, day_ms).value_or(0) / 1000.0;
  measure.splits.per_thread = given.has("per-thread");
  measure.replay = !given.has("no-replay");
  measure.ptrace = !given.has("no-ptrace");
  const std::string sampler = given.choice("sampler", "auto timer ptrace").value_or("auto");
  if (sampler != "auto") measure.sampler = sampler == "timer" ? SamplerChoice::timer : SamplerChoice::ptrace;
  request.wants_counters = given.choice("method", "auto counters sampled") == "counters";
  request.verbose = given.has("verbose");
  request.report_path = given.text("output");
  request.save_path = given.text("save");

  if (measure.command.empty() && measure.processes.empty()) given.refuse("name a command to run, or a process with -p");
  if (!measure.processes.empty() && measure.runs > 1) given.refuse("-r repeats a command, so it cannot go with -p");
  if (!measure.ptrace && sampler == "ptrace") given.refuse("--sampler ptrace cannot go with --no-ptrace");
  if (request.save_path && request.save_path == request.report_path) given.refuse("-o and --save name the same file");
  return request;
}

}  // namespace

std::variant<RunRequest, Message, Problem> parse_arguments(std::vector<std::string> arguments) {
  // These names are kept for commands of their own, so they must not run a program of the same name.
  if (!arguments.empty() && has_word("doctor explain memory compare report monitor", arguments[0])) {
    return Problem{fmt::format("cannot do '{}'", arguments[0]), "this version has no such subcommand",
                   fmt::format("to measure a program of that name, write: whystall -- {}", arguments[0])};
  }
  if (!arguments.empty() && arguments[0] == "run") arguments.erase(arguments.begin());
  auto parsed = parse_options(usage(), std::move(arguments));
  if (auto* problem = std::get_if<Problem>(&parsed)) return std::move(*problem);
  if (auto* message = std::get_if<Message>(&parsed)) return std::move(*message);
  auto& given = std::get<Given>(parsed);
  if (given.has("version")) return Message{"whystall " WHYSTALL_VERSION "\n"};
  RunRequest request = request_of(given);
  if (given.mistake) return *given.mistake;
  return request;
}

}  // namespace whystall
