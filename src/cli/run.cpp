#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/status_line.hpp"
#include "formats/result_document.hpp"
#include "measure/measure.hpp"
#include "report/terminal.hpp"

namespace whystall {
namespace {

constexpr double status_after_s = 2;

// Nothing is lost to a file that cannot be written: the report then goes to stderr.
int deliver(const RunRequest& request, const Result& result) {
  const std::optional<Problem> unsaved =
      request.save_path ? write_file(*request.save_path, result_document(result)) : std::nullopt;
  const std::optional<Problem> unwritten =
      request.report_path ? write_file(*request.report_path, terminal_report(result, style_for(-1, request.verbose)))
                          : std::nullopt;
  if (!request.report_path || unwritten)
    write_all(STDERR_FILENO, "\n" + terminal_report(result, style_for(STDERR_FILENO, request.verbose)));
  int status = result.exit_status.value_or(0);
  for (const std::optional<Problem>& problem : {unwritten, unsaved}) {
    if (problem) status = complain(*problem, exit_measuring_failed);
  }
  return status;
}

int measure_and_report(const RunRequest& request, Front& front) {
  StatusLine status;
  MeasureOptions options = request.measure;
  options.on_progress = [&](const Progress& progress) {
    if (progress.stopping) return status.hide();
    if (progress.elapsed_s < status_after_s && progress.run == 1) return;
    const std::string run = options.runs > 1 ? fmt::format("run {} of {}, ", progress.run, options.runs) : "";
    status.show(fmt::format("whystall: {}{:.0f} s, {} samples. Ctrl-C reports what there is.", run, progress.elapsed_s,
                            format_count(progress.samples)));
  };
  options.on_last_launch = [&] {
    const auto names_descriptor = [](const std::optional<std::string>& path) {
      return path && (path->starts_with("/dev/std") || path->starts_with("/dev/fd/") || path->starts_with("/proc/"));
    };
    let_go_of_files(front.inherited(), names_descriptor(request.save_path) || names_descriptor(request.report_path));
  };
  const Machine machine = read_machine(read_or_empty);
  Gathering gathering{options, machine};
  const std::optional<Failure> failure = gather(options, machine, front, gathering);
  status.hide();
  if (!failure) return deliver(request, conclude(gathering, options, machine));
  if (gathering.runs > 0 && failure->kind != Failure::Kind::abandoned)
    deliver(request, conclude(gathering, options, machine));
  return status_of(*failure);
}

}  // namespace

int run_command(std::vector<std::string> arguments) {
  const auto parsed = parse_arguments(std::move(arguments));
  if (const auto* problem = std::get_if<Problem>(&parsed)) return complain(*problem, exit_bad_usage);
  if (const auto* message = std::get_if<Message>(&parsed)) return print(message->text);
  const auto& request = std::get<RunRequest>(parsed);
  if (request.wants_counters) {
    return complain({"cannot use --method counters", "this version measures by sampling only", "use --method sampled"},
                    exit_measuring_failed);
  }
  for (const std::optional<std::string>& path : {request.save_path, request.report_path}) {
    if (const std::optional<Problem> problem = path ? check_writable(*path) : std::nullopt)
      return complain(*problem, exit_bad_usage);
  }
  const Expected<int> status = run_behind_front([&](Front& front) { return measure_and_report(request, front); });
  return status ? *status : complain(status.problem(), exit_measuring_failed);
}

}  // namespace whystall
