#include "pmu/counting/plan_description.hpp"

#include <fmt/core.h>

#include "pmu/counting/aggregation_options.hpp"
#include "pmu/events/attributes.hpp"
#include "pmu/events/describe.hpp"
#include "pmu/events/perf_command.hpp"
#include "pmu/events/slot_shares.hpp"
#include "pmu/metrics/demands.hpp"

namespace whystall {
namespace {

std::string perfs_spelling(const ResolvedEvent& event) {
  const Encoding& first = event.encodings.front();
  const std::string_view pmu = event.encodings.size() > 1 ? pmu_family(first.pmu->name) : first.pmu->name;
  // perf knows that top-down's own counters must share a group only by these names.
  const u64 code = first.core && first.config && first.pmu->format("umask") != nullptr && (*first.config)[0] % 256 == 0
                       ? (*first.config)[0] >> 8
                       : 0;
  if (code == 4) return fmt::format("{}/slots/{}", pmu, event.modifiers.letters);
  if (code >> 3 == 0x10)
    return fmt::format("{}/{}/{}", pmu, slot_shares.at(code & 7).kernel_name, event.modifiers.letters);
  const bool is_unnamed = first.pmu->is_assumed && pmu.starts_with("armv");
  return perf_spelling(
      event, first, pmu,
      is_unnamed ? std::vector<Term>{}
                 : std::vector<Term>{{"name", perf_label(event, first, first.core && pmu.starts_with("cpu_"))}});
}

std::vector<std::string> target_options(const CountingOptions& options) {
  const TargetChoice& target = options.target;
  const auto list = [](const std::vector<int>& numbers) {
    std::string text;
    for (const int number : numbers) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
    return text;
  };
  std::vector<std::string> arguments;
  if (target.is_cpu_wide()) arguments.emplace_back("-a");
  if (target.cpus) arguments = {"-C", list(*target.cpus)};
  if (!target.processes.empty()) append(arguments, {"-p", list(target.processes)});
  if (!target.threads.empty()) append(arguments, {"-t", list(target.threads)});
  if (target.aggregation != Aggregation::whole)
    arguments.push_back(fmt::format("--{}", aggregation_options.at(static_cast<std::size_t>(target.aggregation))));
  if (options.interval_s > 0) append(arguments, {"-I", fmt::format("{:.0f}", options.interval_s * 1000)});
  if (options.delay_s > 0) append(arguments, {"-D", fmt::format("{:.0f}", options.delay_s * 1000)});
  return arguments;
}

}  // namespace

PlanDescription describe_plan(Sources& sources, Method& method, const std::vector<std::string>& command, bool in_full) {
  PlanDescription description{sources.core(0).cpu.title,
                              method.plan.metrics.analyses.front().model.source(),
                              {},
                              {"perf", "stat"},
                              method.plan.metrics.findings};
  std::vector<std::string> spelt;
  for (Analysis& analysis : method.plan.metrics.analyses) {
    Model& model = analysis.model;
    for (const MetricGroup& group : analysis.stages[0].groups) {
      PlanDescription::Group& described = description.groups.emplace_back();
      std::vector<std::size_t> events{group.events.begin(), group.events.end()};
      std::ranges::sort(events, {}, [&](std::size_t event) { return group.counters.at(event).front().counter; });
      std::vector<std::string> members;
      for (const std::size_t number : events) {
        const ResolvedEvent& event = model.events()[number];
        described.pmu = pmu_family(event.encodings.front().pmu->name);
        described.events.push_back(in_full ? describe(sources, event) : EventAnswer{event.input, "", {}, {}});
        members.push_back(perfs_spelling(event));
      }
      for (const std::size_t metric : analysis.stages[0].metrics) {
        const EventSet& needed = model.needs(metric).events;
        if (!needed.empty() && std::ranges::includes(group.events, needed))
          described.metrics.push_back(model.metrics()[metric].entry.name);
      }
      spelt.push_back(is_on_core(model.events()[events.front()]) ? '{' + join(members, ",") + '}' : members.front());
    }
  }
  if (method.plan.metrics.uses_tsc()) append(spelt, {"msr/tsc/", "task-clock", "duration_time"});
  CountingOptions options = method.counting;
  // The CPUs of another machine are not known.
  if (method.plan.metrics.is_per_core && options.target.cpus == sources.platform().machine.online_cpus) {
    options.target.all_cpus = true;
    options.target.cpus.reset();
  }
  if (options.reruns && description.groups.size() > 1)
    description.findings.push_back({"reruns", "in this perf command the groups take turns",
                                    "perf has no --no-multiplex", "run it once for each group"});
  append(description.perf, target_options(options));
  append(description.perf, {"-e", join(spelt, ",")});
  if (!command.empty()) description.perf.emplace_back("--");
  append(description.perf, command);
  return description;
}

}  // namespace whystall
