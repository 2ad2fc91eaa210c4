// Time in the allocator or the collector, by the function that asked for the memory.
#include "base/text.hpp"
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {
namespace {

struct Allocating {
  double seconds = 0;
  std::map<std::string_view, double> by_kind;
  std::map<std::string, double> routines;
  std::map<CodeAddress, double> lines;
};

std::string_view allocator_kind(std::string_view name) {
  for (const std::string_view kind : {"collect", "grow", "free"}) {
    if (is_routine(kind, name)) return kind;
  }
  return "allocate";
}

}  // namespace

Candidates allocation(const Examination& run) {
  const CallTree& tree = run.profile.calls;
  std::map<u32, double> entries;
  for (const CallTree::Stack& stack : tree.stacks) {
    const u32 entry = run.paths.allocator_node(stack.leaf);
    // Fresh pages and their return are `page-faults`.
    if (entry != 0 && stack.activity == Activity::user) entries[entry] += stack.seconds * run.scale_of(stack.activity);
  }
  std::map<CodeAddress, Allocating> functions;
  for (const auto& [entry, seconds] : entries) {
    const std::string_view name = run.paths.allocator_at(tree.nodes[entry].address);
    const std::string_view kind = allocator_kind(name);
    const bool has_caller = tree.nodes[entry].parent != 0 && name == run.paths.name_at(tree.nodes[entry].address);
    const CodeAddress line = run.paths.own_frame(has_caller ? tree.nodes[entry].parent : entry);
    Allocating& function = functions[kind == "collect" ? CodeAddress{} : run.code.function_of(line)];
    function.seconds += seconds;
    function.by_kind[kind] += seconds;
    function.routines[std::string{name}] += seconds;
    // The edit is made where the memory is asked for.
    function.lines[line] += kind == "free" ? seconds / 10 : seconds;
  }
  Candidates found;
  for (auto& [start, function] : functions) {
    std::string_view variant = function.by_kind["grow"] > 0.3 * function.seconds ? "growth" : "churn";
    if (function.by_kind["free"] > 0.9 * function.seconds) variant = "freeing";
    if (start == CodeAddress{}) variant = "collector";
    found.push_back({.mechanism = "allocation",
                     .variant = variant,
                     .place = heaviest(function.lines),
                     .evidence = {{"allocator_percent", 100 * share(function.seconds, run.time.cpu_s())},
                                  {"freeing_percent", 100 * share(function.by_kind["free"], run.time.cpu_s())}},
                     .terms = {{"routine", shorten(heaviest(function.routines), 60)}},
                     .saving = variant == "collector" ? saving_of(function.seconds, 0.2, 0.6, 1)
                                                      : saving_of(function.seconds, 0.65, 1, 1.3),
                     .seconds = function.seconds});
    // An interpreter allocates for nearly every value, whatever the program does.
    if (variant != "collector" && origin_of(run.code, heaviest(function.lines)).language == "interpreted")
      found.pop_back();
  }
  return found;
}

}  // namespace whystall
