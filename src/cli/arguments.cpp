// The only file that includes CLI11, which is slow to compile.
#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.hpp"

namespace whystall {
namespace {

constexpr const char* description = "Says what the CPU was waiting for, where in the source, and what to try.\n";
constexpr const char* examples = R"(
Examples:
  whystall ./program input.txt          why does it stall, and where?
  whystall -D 500 -I 1000 ./program     skip its set-up, then show each second
  whystall -r 20 ./short-program        pool 20 runs
  whystall -p 1234 -- sleep 5           watch a running process for 5 s
  whystall -- sh -c 'zcat a.gz | sort'  measure a pipeline

The report goes to stderr. The exit status is the command's; 2 for bad usage,
and 125 if measuring failed.)";

class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(25); }
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "Usage: whystall [run] [OPTIONS] [--] COMMAND [ARGUMENTS...]\n       whystall [run] [OPTIONS] -p PID [-- "
           "COMMAND]\n";
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_items_expected_max() == 0 ? "" : " " + std::string{split(option->get_type_name(), ':').front()};
  }
};

// What the options hold before it is checked and converted.
struct Given {
  std::string method = "auto";
  std::string sampler = "auto";
  std::string processes;
  std::string report_path;
  std::string save_path;
  int delay_ms = 0;
  int interval_ms = 0;
  int rate_hz = 0;
  bool no_replay = false;
  bool no_ptrace = false;
};

// CLI11 would read 010 as eight.
CLI::Validator whole_number(int least, int most) {
  return {[least, most](std::string& text) {
            const std::optional<int> number = parse_integer<int>(text);
            if (!number || *number < least || *number > most)
              return fmt::format("'{}' is not a whole number from {} to {}", text, least, most);
            text = std::to_string(*number);
            return std::string{};
          },
          ""};
}

void declare(CLI::App& app, Given& given, RunRequest& request) {
  constexpr int day_ms = 86'400'000;
  app.formatter(std::make_shared<HelpFormatter>());
  app.footer(examples);
  app.set_help_flag("-h,--help", "show this help");
  app.set_version_flag("--version", "whystall " WHYSTALL_VERSION, "show the version");
  app.add_option("-p,--pid", given.processes, "attach to processes, until Ctrl-C or COMMAND's end")
      ->type_name("PID,...");
  app.add_option("-D,--delay", given.delay_ms, "start measuring after so many milliseconds")
      ->type_name("MS")
      ->transform(whole_number(0, day_ms));
  app.add_option("-F,--freq", given.rate_hz, "samples per CPU second (about 1000)")
      ->type_name("HZ")
      ->transform(whole_number(1, 50'000));
  app.add_option("-r,--repeat", request.measure.runs, "run N times and pool the samples")
      ->type_name("N")
      ->transform(whole_number(1, 100'000));
  app.add_option("-I,--interval-print", given.interval_ms, "show phases of this length")
      ->type_name("MS")
      ->transform(whole_number(10, day_ms));
  app.add_flag("--per-thread", request.measure.splits.per_thread, "show each thread");
  app.add_flag("-v,--verbose", request.verbose, "show every node and hot spot");
  app.add_option("-o,--output", given.report_path, "write the report to a file")->type_name("FILE");
  app.add_option("--save", given.save_path, "write the result as JSON")->type_name("FILE");
  app.add_option("--method", given.method, "auto or sampled")
      ->type_name("NAME")
      ->check(CLI::IsMember({"auto", "counters", "sampled"}));
  app.add_option("--sampler", given.sampler, "auto, timer or ptrace")
      ->type_name("NAME")
      ->check(CLI::IsMember({"auto", "timer", "ptrace"}));
  app.add_flag("--no-replay", given.no_replay, "watch with breakpoints instead; less accurate");
  app.add_flag("--no-ptrace", given.no_ptrace, "never stop a thread; implies --no-replay");
}

// Takes the command off the end, so that its own arguments are never parsed.
std::vector<std::string> take_command(const CLI::App& app, std::vector<std::string>& arguments) {
  const auto takes_value = [&](const std::string& name) {
    const CLI::Option* option = app.get_option_no_throw(name);
    return option != nullptr && option->get_items_expected_max() > 0;
  };
  auto at = arguments.begin();
  while (at != arguments.end() && *at != "--" && at->size() > 1 && at->front() == '-') {
    // In a cluster such as -vr, the first letter that takes a value takes the rest, or else the next argument.
    bool needs_next = at->starts_with("--") && takes_value(*at);
    for (std::size_t letter = 1; !at->starts_with("--") && letter < at->size(); ++letter) {
      if (!takes_value({'-', (*at)[letter]})) continue;
      needs_next = letter + 1 == at->size();
      break;
    }
    at += needs_next && at + 1 != arguments.end() ? 2 : 1;
  }
  std::vector<std::string> command{at + (at != arguments.end() && *at == "--" ? 1 : 0), arguments.end()};
  arguments.erase(at, arguments.end());
  return command;
}

Problem bad_usage(std::string cause) { return {"bad usage", std::move(cause), "see whystall --help"}; }

std::optional<Problem> convert(const CLI::App& app, const Given& given, RunRequest& request) {
  MeasureOptions& measure = request.measure;
  if (app.count("--pid") > 0) {
    for (const std::string_view text : split(given.processes, ',')) {
      const pid_t process = parse_integer<pid_t>(trim(text)).value_or(0);
      if (process <= 0) return bad_usage(fmt::format("--pid: '{}' is not a process id", text));
      measure.processes.push_back(process);
    }
  }
  if (app.count("--output") > 0) request.report_path = given.report_path;
  if (app.count("--save") > 0) request.save_path = given.save_path;
  request.wants_counters = given.method == "counters";
  measure.delay_s = given.delay_ms / 1000.0;
  measure.splits.interval_s = given.interval_ms / 1000.0;
  measure.rate_hz = given.rate_hz;
  measure.replay = !given.no_replay;
  measure.ptrace = !given.no_ptrace;
  if (given.sampler != "auto")
    measure.sampler = given.sampler == "timer" ? SamplerChoice::timer : SamplerChoice::ptrace;

  if (measure.command.empty() && measure.processes.empty())
    return bad_usage("name a command to run, or a process with -p");
  if (!measure.processes.empty() && measure.runs > 1) return bad_usage("-r repeats a command, so it cannot go with -p");
  if (given.no_ptrace && given.sampler == "ptrace") return bad_usage("--sampler ptrace cannot go with --no-ptrace");
  if (request.save_path && request.save_path == request.report_path)
    return bad_usage("-o and --save name the same file");
  return std::nullopt;
}

}  // namespace

std::variant<RunRequest, Message, Problem> parse_arguments(std::vector<std::string> arguments) {
  // These names are kept for commands of their own, so they must not run a program of the same name.
  constexpr std::array reserved{"stat",    "list",   "event",   "perf",   "catalog", "doctor",
                                "explain", "memory", "compare", "report", "monitor"};
  if (!arguments.empty() && std::ranges::count(reserved, arguments[0]) > 0) {
    return Problem{fmt::format("cannot do '{}'", arguments[0]), "this version has no such subcommand",
                   fmt::format("to measure a program of that name, write: whystall -- {}", arguments[0])};
  }
  if (!arguments.empty() && arguments[0] == "run") arguments.erase(arguments.begin());
  CLI::App app{description, "whystall"};
  Given given;
  RunRequest request;
  declare(app, given, request);
  request.measure.command = take_command(app, arguments);
  std::ranges::reverse(arguments);  // as CLI11 takes them
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return Message{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return Message{fmt::format("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    return bad_usage(error.what());
  }
  if (std::optional<Problem> problem = convert(app, given, request)) return *problem;
  return request;
}

}  // namespace whystall
