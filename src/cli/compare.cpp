#include "diagnose/comparison.hpp"

#include <fmt/core.h>

#include "analyse/ratios.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/contenders.hpp"
#include "cli/kept.hpp"
#include "cli/method_options.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "cli/source_options.hpp"
#include "diagnose/instruction_gate.hpp"
#include "export/comparison_json.hpp"
#include "export/comparison_text.hpp"
#include "export/html.hpp"
#include "tools/race.hpp"

namespace whystall {
namespace {

constexpr std::string_view compare_head =
    R"(Says whether a change made a program faster, and which causes and lines gained.

Usage: whystall compare [OPTIONS] COMMAND-OR-RESULT...

Each command is one argument. All are set against the first.)";
constexpr std::string_view compare_tail = R"(Examples:
  whystall compare ./old ./new
  whystall compare -L D 0,2,4,8,16 './join --prefetch {D}'
  whystall compare --fail-if-slower 5% --markdown './main input' './branch input'
  whystall compare --instructions --fail-if-slower 5% ./main ./branch
  whystall compare before.json after.json    saved results, or recordings

The exit status is 1 if the gate fails, and a failing command's own.)";

constexpr int exit_gate_failed = 1;

struct CompareRequest {
  RaceOptions race;
  MethodOptions counters;
  std::optional<double> tolerance;
  std::optional<CountingRounds> instructions;
};

CompareRequest compare_request(Given& given, std::size_t contenders) {
  CompareRequest request;
  request.race.warmups = given.number("warmup", 0, 1000).value_or(1);
  request.race.rounds = given.number("repeat", 1, 100'000);
  if (given.has("runs")) request.race.rounds = given.number("runs", 1, 100'000);
  request.race.budget_s = given.has("time") ? parse_real(given.text("time").value()).value_or(0)
                                            : 10 + 2.5 * static_cast<double>(contenders);
  if (!(request.race.budget_s > 0)) given.refuse("--time takes seconds");
  request.race.prepare = given.text("prepare").value_or("");
  request.race.ignores_failure = given.has("ignore-failure");
  request.counters = options_for_causes(given);
  request.tolerance = given.share("fail-if-slower");
  if (given.has("instructions") || given.has("exact")) {
    request.instructions = {given.has("exact"), request.race.rounds, {}};
    request.race.rounds = request.race.rounds.value_or(2);  // the times are only shown
    if (!given.has("time")) request.race.budget_s *= 6;
  }
  return request;
}

int show(const Given& given, Comparison& comparison, const CompareRequest& request) {
  conclude(comparison);
  comparison.is_by_instructions = request.instructions.has_value();
  if (request.instructions) conclude_by_instructions(comparison);
  const std::vector<std::string> slower =
      request.tolerance ? (request.instructions ? longer_than : slower_than)(comparison, *request.tolerance)
                        : std::vector<std::string>{};
  if (!slower.empty())
    comparison.findings.push_back(
        {"slower", "the gate fails",
         fmt::format(fmt::runtime(request.instructions ? "{} runs over {:g}% more instructions than the first"
                                                       : "{} is more than {:g}% slower than the first"),
                     enumerate(slower), 100 * *request.tolerance),
         ""});
  const std::string json = comparison_json(comparison);
  return deliver_outputs(
      given,
      {{"markdown", [&] { return comparison_markdown(comparison); }},
       {"html", [&] { return html_page("compare", comparison.verdict, json, comparison_text(comparison, {})); }}},
      given.has("json")
          ? json
          : comparison_text(comparison, style_for(given.has("output") ? -1 : STDOUT_FILENO, given.has("verbose"))),
      slower.empty() ? 0 : exit_gate_failed);
}

bool is_settled(const std::vector<Contender>& all) {
  return std::ranges::all_of(std::span{all}.subspan(1), [&](const Contender& each) {
    const TimeRatio ratio = ratio_between(all[0], each);
    return !ratio.low || is_tight(ratio);
  });
}

// Of a sweep, only the first and the best.
std::optional<RaceFailure> find_causes(Race& race, Comparison& comparison, Sources& sources,
                                       const CompareRequest& request) {
  std::vector<Contender>& all = comparison.contenders;
  const std::size_t best = fastest_of(all);
  for (std::size_t number = 0; number < all.size() && !race.was_interrupted(); ++number) {
    const bool is_wanted =
        (all.size() <= 4 && comparison.sweep.empty()) || (best != 0 && (number == 0 || number == best));
    if (!is_wanted || all[number].command.empty()) continue;
    if (std::optional<RaceFailure> failure = race.profile(all[number], sources, request.counters)) return failure;
    for (const Finding& finding : all[number].profile ? all[number].profile->findings : std::vector<Finding>{}) {
      if (has_word("denied no-debug-info unreadable-binary untraced samples-only", finding.id))
        add_finding(comparison.findings, finding);
    }
  }
  return std::nullopt;
}

int run_race(const Given& given, Comparison& comparison, CompareRequest& request, Sources& sources,
             Supervisor& supervisor) {
  ProgressLine progress{given.has("quiet")};
  request.race.on_progress = [&](std::string_view text) { progress.show(text); };
  request.race.is_settled = [&] { return is_settled(comparison.contenders); };
  if (request.instructions)
    request.instructions->is_settled = [&] {
      return are_instructions_settled(comparison.contenders, request.tolerance);
    };
  if (!given.has("no-causes") || (request.instructions && !request.instructions->is_exact))
    request.race.core = calibration_of(sources.platform(), true);
  Expected<Race> race = Race::open(supervisor, request.race);
  if (!race) return complain(race.problem(), exit_measuring_failed);
  std::optional<RaceFailure> failure = race->time(comparison.contenders);
  if (!failure && request.instructions) failure = race->count(comparison.contenders, sources, *request.instructions);
  if (!failure && !given.has("no-causes")) failure = find_causes(*race, comparison, sources, request);
  progress.clear();
  if (failure) {
    const int status = complain(failure->problem, failure->exit_status);
    for (const std::string_view line : lines(failure->errors))
      write_all(STDERR_FILENO, fmt::format("  | {}\n", printable(line)));
    return status;
  }
  if (!race->ignored().empty())
    comparison.findings.push_back({"command-failed", fmt::format("{} failed", enumerate(race->ignored())),
                                   "-i timed the failed runs too, so the ratio may mean nothing", ""});
  if (race->was_interrupted()) {
    comparison.findings.push_back(
        {"interrupted", "the comparison was interrupted", "this is what had been gathered by then", ""});
  } else if (!request.race.rounds && !is_settled(comparison.contenders)) {
    comparison.findings.push_back({"noisy", "an interval is still wide", "the time ran out first",
                                   "allow more with --time, or stop other work on this machine"});
  }
  const int status = show(given, comparison, request);
  // An unfinished comparison must not pass a gate.
  return status == 0 && race->was_interrupted() ? 128 + SIGINT : status;
}

int compare(Given& given) {
  Expected<Comparison> comparison = contenders_of(given);
  if (!comparison) return complain(comparison.problem(), exit_bad_usage);
  CompareRequest request = compare_request(given, comparison->contenders.size());
  const Expected<std::unique_ptr<Sources>> sources = open_sources(given);
  if (!sources) return complain(sources.problem(), exit_bad_usage);
  if (const std::optional<Problem> problem = check_outputs(given, "html markdown output"))
    return complain(*problem, exit_bad_usage);
  for (const Contender& each : comparison->contenders) {
    if (request.instructions && each.command.empty() && each.instructions.empty())
      return complain({fmt::format("cannot compare '{}' by instructions", each.name), "it has no count of them",
                       "save it with `whystall stat --estimate --save FILE`, or with --exact"},
                      exit_bad_usage);
  }
  if (std::ranges::all_of(comparison->contenders, [](const Contender& each) { return each.command.empty(); }))
    return show(given, *comparison, request);
  if (const Expected<Method> method = choose_method(**sources, request.counters, false);
      request.counters.method == MethodChoice::counters && method && !method->has_tree())
    return refuse_without_counters(*method);
  return status_of(Supervisor::behind_front(
      [&](Supervisor& supervisor) { return run_race(given, *comparison, request, **sources, supervisor); }));
}

}  // namespace

int compare_command(std::vector<std::string> arguments) {
  const std::vector<Option> options = with_source_options(
      {{"parameter-list", 'L', "NAME A,B,...", "put each value in the place of {NAME}"},
       {"time", 0, "SECONDS",
        "stop timing after so long (10, and 2.5 for each command; six times that by instructions)"},
       {"repeat", 'r', "N", "run each exactly N times; also --runs"},
       {"runs", 0, "N"},
       {"warmup", 'w', "N", "untimed runs of each (1)"},
       {"prepare", 0, "COMMAND", "run this before each run, untimed"},
       {"command-name", 'n', "NAME", "call the next command so"},
       {"ignore-failure", 'i', "", "go on when a command fails"},
       {"no-causes", 0, "", "take times only"},
       {"instructions", 0, "", "judge and gate by instructions, counted or estimated, instead of by time"},
       {"exact", 0, "", "the same, counted under Valgrind"},
       {"method", 0, "NAME", "for the causes: auto, counters or sampled"},
       {"fail-if-slower", 0, "N%", "exit with 1 if one is significantly slower than the first, by more than that"},
       {"markdown", 0, "[FILE.md]", "write tables in Markdown"},
       {"html", 0, "FILE", "also write a page"},
       {"output", 'o', "FILE", "write there instead of to stdout"},
       {"verbose", 'v', "", "show the changes that are within the noise too"},
       {"quiet", 'q', "", "show no progress"},
       {"json", 0, "", "write JSON"}});
  arguments = with_default_output(
      with_default_output(with_joined_parameters(std::move(arguments)), "--html", ".html .htm"), "--markdown", ".md");
  return with_options({"whystall compare", compare_head, options, compare_tail}, std::move(arguments), compare);
}

}  // namespace whystall
