#include "pmu/counting/open_findings.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "os/launch.hpp"
#include "pmu/counting/open_refusals.hpp"

namespace whystall {
namespace {

// Of a counter that did open.
std::vector<Finding> caveats_of(const CounterSpec& counter, const CounterState& state, const GroupSpec& group,
                                const TargetChoice& choice, Sources& sources) {
  const Platform& platform = sources.platform();
  std::vector<Finding> findings;
  if (state.places.empty() && contains(counter.name, "/"))
    findings.push_back({"not-supported", "some events have no row", "none of the chosen CPUs has their PMU", ""});
  if (state.concessions.user_only) findings.push_back(explain_user_only(platform.machine));
  if (state.concessions.host_only)
    findings.push_back({"host-only", "the work of virtual machines is left out", "this PMU insists on that", ""});
  if (state.left_group && !group.is_weak)
    findings.push_back({"group-split", "some events were counted outside their group",
                        "the kernel found too few counters for it", "make the group smaller"});
  if (state.is_partial)
    findings.push_back({"partly-counted", "some threads or CPUs are missing from the counts",
                        "they are offline, or not this user's to watch", ""});
  if (counter.pmu->is_shared && (!choice.is_cpu_wide() || choice.cpus))
    findings.push_back({"shared-counter",
                        choice.cpus ? "some counts are of whole sockets" : "some counts are of the whole machine",
                        "their PMU serves many cores, and cannot tell programs apart", ""});
  if (counter.core && platform.is_forced && platform.files.is_live)
    findings.push_back({"forced-cpu", "the codes are those of " + sources.title(0),
                        "this machine's CPU is another, on which they may count something else",
                        "leave out --force-cpu"});
  return findings;
}

std::vector<Finding> refusal_findings(const CounterPlan& plan, const OpenedTarget& opened, const TargetChoice& choice,
                                      Sources& sources) {
  const Platform& platform = sources.platform();
  std::vector<Finding> findings;
  std::optional<Surroundings> surroundings;
  for (const GroupSpec& group : plan.groups) {
    for (const std::size_t number : group.counters) {
      const CounterSpec& counter = plan.counters[number];
      const CounterState& state = opened.counters.states()[number];
      const auto add = [&](Finding finding) {
        finding.events = {counter.name};
        add_finding(findings, finding);
      };
      if (state.error != 0) {
        if (!surroundings) surroundings = surroundings_of(platform);
        add(explain_refusal({state.error, counter.attributes, counter.pmu, counter.core.has_value(),
                             choice.is_cpu_wide(), choice.is_attached()},
                            platform, *surroundings));
        continue;
      }
      for (const Finding& finding : caveats_of(counter, state, group, choice, sources)) add(finding);
    }
  }
  if (opened.missed_threads > 0) {
    findings.push_back({"partly-counted",
                        fmt::format("up to {} threads may be missing from the counts", opened.missed_threads),
                        "they began while the counters were being opened", "start the program under whystall instead"});
  }
  return findings;
}

}  // namespace

std::vector<Finding> findings_on_opening(const CountingPlan& plan, const OpenedTarget& opened,
                                         const TargetChoice& choice, Sources& sources) {
  const std::vector<CounterState>& states = opened.counters.states();
  const std::vector<Finding> refusals = refusal_findings(plan.counters, opened, choice, sources);
  const bool is_denied = has_finding(refusals, "denied") && std::ranges::count(states, 0, &CounterState::error) == 0;
  std::vector<Finding> findings;
  std::vector<std::string> unmapped;
  // How an event was resolved matters only if it is counted, or if that is why it is not.
  for (const Finding& note : plan.notes) {
    const bool is_counted = std::ranges::any_of(plan.rows, [&](const StatRow& row) {
      return holds(note.events, row.input) &&
             std::ranges::all_of(row.parts, [&](const CounterTerm& part) { return states[part.counter].error == 0; });
    });
    const bool is_unmapped = note.id == "generic-unmapped";
    if (!is_counted && !(is_unmapped && sources.platform().has_core_pmu() && !is_denied)) continue;
    add_finding(findings, note);
    if (is_unmapped) append(unmapped, note.events);
  }
  for (Finding refusal : refusals) {
    // An event with no code at all is refused for the reason that its note has just given.
    const bool is_explained =
        has_word("generic-unmapped not-supported", refusal.id) &&
        std::erase_if(refusal.events, [&](const std::string& event) { return holds(unmapped, event); }) > 0 &&
        refusal.events.empty();
    if (!is_explained) add_finding(findings, refusal);
  }
  return findings;
}

std::optional<Finding> hotplug_finding(const CounterSet& counters, const CounterPlan& plan, const Readings& total,
                                       const Platform& platform) {
  std::vector<std::string> cpus;
  for (const int cpu : hotplugged_cpus(counters, plan, total, platform)) cpus.push_back(std::to_string(cpu));
  if (cpus.empty()) return std::nullopt;
  return Finding{"cpu-hotplug", fmt::format("the counts lack some of the time of CPU {}", enumerate(cpus)),
                 "it went offline or came online, and the kernel does not start counters again after that",
                 "measure again"};
}

std::optional<Finding> privileged_finding(const std::vector<std::string>& command) {
  const std::optional<std::string> program = command.empty() ? std::nullopt : find_program(command.front());
  struct stat file {};
  if (!program || ::stat(program->c_str(), &file) != 0) return std::nullopt;
  if (((file.st_mode & S_ISUID) == 0 || file.st_uid == ::geteuid()) &&
      ((file.st_mode & S_ISGID) == 0 || file.st_gid == ::getegid()))
    return std::nullopt;
  return Finding{"partly-counted", "the program itself was not counted",
                 *program + " is setuid or setgid, and the kernel takes counters off such a program",
                 "run whystall as the user that it runs as, or count whole CPUs with -a"};
}

}  // namespace whystall
