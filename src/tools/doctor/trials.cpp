#include <fmt/core.h>

#include "os/affinity.hpp"
#include "pmu/counting/method.hpp"
#include "pmu/counting/opener.hpp"
#include "pmu/events/resolve.hpp"
#include "tools/doctor/checkup.hpp"

namespace whystall {
namespace {

CounterSpec counter_called(Sources& sources, const char* name) {
  const ResolvedEvent event = resolve_quietly(sources, name);
  return counter_for(sources, event, event.encodings.at(0));
}

int error_of(const CounterSpec& counter, const EventPlace& place) {
  const Expected<Descriptor> opened = open_perf_event(counter.attributes, place);
  return opened ? 0 : opened.problem().error_number;
}

// The event can use every general counter, and no fixed one.
std::size_t free_counters(Sources& sources) {
  std::vector<CounterSpec> group{
      counter_called(sources, sources.core(0).cpu.id.vendor == Vendor::arm ? "r10" : "branch-misses")};
  for (Trial trial; group.size() <= 32 && (trial = try_group(group, true)).error == 0 && trial.ran;)
    group.push_back(group.front());
  return group.size() - 1;
}

}  // namespace

std::string try_machine(Sources& sources) {
  std::string text =
      fmt::format("user: {}\nkernel: {}\nwide: {}\n", error_of(counter_called(sources, "task-clock:u"), {0}),
                  error_of(counter_called(sources, "task-clock"), {0}),
                  error_of(counter_called(sources, "cpu-clock"), {-1, allowed_cpus().front()}));
  if (!sources.platform().has_core_pmu()) return text;
  for (const char* name : {"cycles", "instructions"}) {
    const Trial trial = try_group({counter_called(sources, name)}, true);
    text += fmt::format("{}: {}\n", name, trial.error);
    if (trial.error == 0 && trial.ran && trial.counts.at(0) == 0) text += fmt::format("dead-{}: 1\n", name);
  }
  MethodOptions options;
  const Expected<Method> method = choose_method(sources, options, false);
  text += fmt::format("counters: {}\ntree: {}\n", free_counters(sources), method && method->has_tree() ? 1 : 0);
  if (method && !method->has_tree() && !method->why_no_tree.empty())
    text += fmt::format("no-tree: {}\n", method->why_no_tree.back().cause);
  return text;
}

}  // namespace whystall
