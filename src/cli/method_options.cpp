#include "cli/method_options.hpp"

#include <fmt/core.h>

#include "cli/console.hpp"

namespace whystall {

MethodChoice method_choice(Given& given) {
  const std::string method = given.choice("method", "auto counters sampled").value_or("auto");
  if (method == "auto") return MethodChoice::automatic;
  return method == "counters" ? MethodChoice::counters : MethodChoice::sampled;
}

MethodOptions options_for_causes(Given& given) {
  MethodOptions options;
  options.method = method_choice(given);
  options.metrics.selection.level = 2;
  options.stays_with_thread = true;
  return options;
}

int refuse_without_counters(const Method& method) {
  const Finding why =
      method.why_no_tree.empty() ? Finding{"", "", "--method sampled was given", ""} : method.why_no_tree.back();
  return complain(
      {"cannot use counters", why.what.empty() ? why.cause : fmt::format("{}: {}", why.what, why.cause),
       why.remedy + (why.remedy.empty() ? "" : "; ") + "--method sampled measures a command or process without them"},
      exit_measuring_failed);
}

}  // namespace whystall
