#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/source_options.hpp"
#include "export/event_json.hpp"
#include "export/event_text.hpp"
#include "pmu/events/describe.hpp"
#include "pmu/events/resolve.hpp"

namespace whystall {
namespace {

constexpr std::string_view event_head = R"(Turns any spelling of an event into all the others, and checks it.

Usage: whystall event [OPTIONS] SPELLING...     (- reads one a line from stdin))";
constexpr std::string_view event_tail = R"(Examples:
  whystall event cycle_activity.stalls_l3_miss:u
  whystall event --force-cpu clx r01c301b1
  whystall event --force-cpu snb stalled-cycles-backend
  whystall event event=0x00,umask=0x03 skx::UOPS_EXECUTED:THREAD:c=1

The exit status is 2 if any spelling could not be read.)";

Expected<std::vector<std::string>> spellings_of(const std::vector<std::string>& operands) {
  std::vector<std::string> spellings;
  for (const std::string& operand : operands) {
    const Expected<std::string> input = operand == "-" ? read_all(STDIN_FILENO, "standard input") : std::string{};
    if (!input) return input.problem();
    if (operand != "-") spellings.push_back(operand);
    for (const std::string_view line : lines(*input)) {
      if (!trim(line).empty() && !trim(line).starts_with('#')) spellings.emplace_back(trim(line));
    }
  }
  return spellings;
}

// A list or a group, as -e takes them, is answered member by member.
std::vector<std::string> members_of(Sources& sources, const std::string& spelling) {
  const Expected<std::vector<SpeltGroup>> groups = parse_event_list(spelling);
  if (!groups) return {spelling};
  std::vector<std::string> members;
  for (const SpeltGroup& group : *groups) {
    for (const std::string& member : group.members) {
      const std::string colon = group.modifiers.empty() || member.ends_with('/') ? "" : ":";
      append(members, expand_wildcards(sources, member + colon + group.modifiers));
    }
  }
  const bool is_itself = members.size() == 1 && !groups->front().is_group && !contains(spelling, "*");
  return is_itself ? std::vector{spelling} : members;
}

class Answerer {
 public:
  Answerer(Sources& own, bool may_switch) : own_{own}, may_switch_{may_switch} {}

  EventAnswer answer(const std::string& spelling) {
    Sources& sources = sources_for(spelling);
    // Suggestions for a long list of bad names would take minutes.
    ResolvedEvent event = failures_ < 100 ? resolve(sources, spelling) : resolve_quietly(sources, spelling);
    if (failures_ >= 100) lint(sources, event);
    failures_ += event.failure ? 1 : 0;
    EventAnswer answer = describe(sources, event);
    if (&sources != &own_ && !may_switch_ && !answer.failed)
      answer.findings.push_back({"other-cpu",
                                 "this is its code on " + sources.title(0),
                                 "the spelling names that CPU, and not " + own_.title(0),
                                 "",
                                 {spelling}});
    append(answer.findings, catalog_findings(sources));
    return answer;
  }

 private:
  Sources& sources_for(const std::string& spelling) {
    const std::optional<CpuModel> cpu = other_cpu_of(own_, spelling);
    return cpu ? others_.try_emplace(cpu->name, platform_of(*cpu), own_.folders()).first->second : own_;
  }

  Sources& own_;
  bool may_switch_;
  std::map<std::string, Sources> others_;
  int failures_ = 0;
};

int answer_all(Given& given) {
  if (given.operands.empty()) given.refuse("name an event, or - to read them from standard input");
  const Expected<std::unique_ptr<Sources>> sources = open_sources(given);
  if (!sources) return complain(sources.problem(), exit_bad_usage);
  const Expected<std::vector<std::string>> spellings = spellings_of(given.operands);
  if (!spellings) return complain(spellings.problem(), exit_bad_usage);
  Answerer answerer{**sources, !given.has("force-cpu") && !given.has("machine")};
  std::vector<EventAnswer> answers;
  for (const std::string& spelling : *spellings) {
    for (const std::string& member : members_of(**sources, spelling)) answers.push_back(answerer.answer(member));
  }
  const int status = std::ranges::any_of(answers, &EventAnswer::failed) ? exit_bad_usage : 0;
  // A broken catalog concerns them all, so a person is told once.
  for (EventAnswer& answer : answers)
    std::erase_if(answer.findings,
                  [&](const Finding& finding) { return finding.id == "broken-catalog" && !given.has("json"); });
  warn(catalog_findings(**sources));
  return print(given.has("json") ? answers_json(answers) : answers_text(answers, style_for(STDOUT_FILENO)), status);
}

}  // namespace

int event_command(std::vector<std::string> arguments) {
  return with_options({"whystall event", event_head, with_source_options({{"json", 0, "", "write JSON"}}), event_tail},
                      std::move(arguments), answer_all);
}

}  // namespace whystall
