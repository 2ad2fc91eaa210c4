#include "cli/target_options.hpp"

#include <fmt/core.h>

#include "cli/console.hpp"
#include "pmu/counting/aggregation_options.hpp"

namespace whystall {

TargetChoice target_choice(Given& given) {
  TargetChoice target{given.ids("pid"), given.ids("tid"), given.has("all-cpus"), std::nullopt,
                      !given.has("no-inherit")};
  if (const std::optional<std::string> list = given.text("cpu")) {
    std::vector<int> cpus = parse_number_list(*list).value_or(std::vector<int>{});
    if (cpus.empty()) given.refuse(fmt::format("--cpu: '{}' is not a list such as 0,2-5", *list));
    std::ranges::sort(cpus);
    cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
    target.cpus = cpus;
  }
  if (target.is_attached() && (target.all_cpus || target.cpus)) {
    warn({{"option-ignored", "-a and -C are ignored", "as in perf, -p and -t override them", ""}});
    target = {target.processes, target.threads, false, std::nullopt, target.inherits};
  }
  for (const auto& [option, value] : given.options) {
    const auto* found = std::ranges::find(aggregation_options, option);
    if (found != aggregation_options.end())
      target.aggregation = static_cast<Aggregation>(found - aggregation_options.begin());
  }
  return target;
}

}  // namespace whystall
