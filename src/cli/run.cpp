#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/source_options.hpp"
#include "cli/status_line.hpp"
#include "events/resolve.hpp"
#include "formats/event_json.hpp"
#include "formats/result_document.hpp"
#include "formats/toplev_csv.hpp"
#include "measure/plan_description.hpp"
#include "report/event_text.hpp"
#include "report/terminal.hpp"

namespace whystall {
namespace {

constexpr double status_after_s = 2;

// Nothing is lost to a file that cannot be written: the report then goes to stderr.
int deliver(const RunRequest& request, const Result& result) {
  const auto report = [&](int fd) {
    return request.separator ? toplev_csv(result, *request.separator, request.verbose)
                             : (fd < 0 ? "" : "\n") + terminal_report(result, style_for(fd, request.verbose));
  };
  const std::optional<Problem> unsaved =
      request.save_path ? write_file(*request.save_path, result_document(result)) : std::nullopt;
  const std::optional<Problem> unwritten =
      request.report_path ? write_file(*request.report_path, report(-1)) : std::nullopt;
  if (!request.report_path || unwritten) write_all(STDERR_FILENO, report(STDERR_FILENO));
  int status = result.exit_status.value_or(0);
  for (const std::optional<Problem>& problem : {unwritten, unsaved}) {
    if (problem) status = complain(*problem, exit_measuring_failed);
  }
  return status;
}

int deliver(const RunRequest& request, Measured measured, const std::vector<Finding>& notes) {
  if (measured.result) append(measured.result->findings, notes);
  const int status = measured.result ? deliver(request, *measured.result) : 0;
  return measured.failure ? status_of(*measured.failure) : status;
}

Measured measure_with_status(const RunRequest& request, Sources& sources, Method& method, Front& front) {
  StatusLine status;
  MeasureOptions options = request.measure;
  options.on_progress = [&](const Progress& progress) {
    if (progress.stopping) return status.hide();
    if (progress.elapsed_s < status_after_s && progress.run == 1) return;
    const std::string run = progress.runs > 1 ? fmt::format("run {} of {}, ", progress.run, progress.runs) : "";
    status.show(fmt::format("whystall: {}{:.0f} s, {} samples. Ctrl-C reports what there is.", run, progress.elapsed_s,
                            format_count(progress.samples)));
  };
  options.on_last_launch = [&] {
    const auto names_descriptor = [](const std::optional<std::string>& path) {
      return path && (path->starts_with("/dev/std") || path->starts_with("/dev/fd/") || path->starts_with("/proc/"));
    };
    let_go_of_files(front.inherited(), names_descriptor(request.save_path) || names_descriptor(request.report_path));
  };
  return measure_program(sources, method, std::move(options), front);
}

std::vector<Finding> notes_on(const RunRequest& request, Sources& sources, const Method& method) {
  std::vector<Finding> notes = catalog_findings(sources);
  const Selection& selection = request.counters.metrics.selection;
  if (!method.has_tree() && (!selection.groups.empty() || !selection.nodes.empty() || selection.has_info))
    notes.push_back({"not-computed", "the nodes and metrics that were asked for are left out",
                     "they need counters, and this run was sampled", ""});
  const auto deepest = [](const Analysis& analysis) {
    return std::ranges::max_element(analysis.model.metrics(), {}, &Model::Metric::level)->level;
  };
  if (method.has_tree() && request.given.has("level") && selection.level > deepest(method.plan.analyses.front()) &&
      !catalog_advice(sources).empty())
    notes.push_back({"no-catalog", "the tree has fewer levels than were asked for", "it comes from whystall's recipes",
                     catalog_advice(sources)});
  return notes;
}

int refuse_without_counters(const Method& method) {
  const Finding why =
      method.findings.empty() ? Finding{"", "", "--method sampled was given", ""} : method.findings.back();
  return complain(
      {"cannot use counters", why.what.empty() ? why.cause : fmt::format("{}: {}", why.what, why.cause),
       why.remedy + (why.remedy.empty() ? "" : "; ") + "--method sampled measures a command or process without them"},
      exit_measuring_failed);
}

int run(RunRequest& request) {
  for (const std::optional<std::string>& path : {request.save_path, request.report_path}) {
    if (const std::optional<Problem> problem = path ? check_writable(*path) : std::nullopt)
      return complain(*problem, exit_bad_usage);
  }
  const Expected<std::unique_ptr<Sources>> opened = open_sources(request.given);
  if (!opened) return complain(opened.problem(), exit_bad_usage);
  Sources& sources = **opened;
  const TargetChoice& target = request.counters.topdown.target;
  const bool prints = request.given.has("print");
  if (const auto problem =
          prints || !target.processes.empty() ? std::nullopt : check_target(target, sources.platform().machine))
    return complain(*problem, exit_bad_usage);
  Expected<Method> method = choose_method(sources, request.counters, prints);
  if (!method) return complain(method.problem(), exit_bad_usage);
  const std::vector<Finding> notes = notes_on(request, sources, *method);
  const bool is_sampled = !target.is_cpu_wide() && target.threads.empty();
  if (!method->has_tree() && (prints || !is_sampled || request.counters.method == MethodChoice::counters)) {
    warn(notes);
    return refuse_without_counters(*method);
  }
  if (prints) {
    PlanDescription plan = describe_plan(sources, *method, request.measure.command, request.given.has("json"));
    append(plan.findings, notes);
    if (request.measure.runs > 1) plan.perf.insert(plan.perf.begin() + 2, {"-r", std::to_string(request.measure.runs)});
    return print(request.given.has("json") ? plan_json(plan) : plan_text(plan, style_for(STDOUT_FILENO)));
  }
  if (!is_sampled) return deliver(request, measure_counters_only(sources, *method, request.measure), notes);
  const Expected<int> status = run_behind_front(
      [&](Front& front) { return deliver(request, measure_with_status(request, sources, *method, front), notes); });
  return status ? *status : complain(status.problem(), exit_measuring_failed);
}

}  // namespace

int run_command(std::vector<std::string> arguments) {
  auto parsed = parse_arguments(std::move(arguments));
  if (const auto* problem = std::get_if<Problem>(&parsed)) return complain(*problem, exit_bad_usage);
  if (const auto* message = std::get_if<Message>(&parsed)) return print(message->text);
  return run(std::get<RunRequest>(parsed));
}

}  // namespace whystall
