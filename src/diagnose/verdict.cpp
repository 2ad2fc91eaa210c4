#include "diagnose/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/table.hpp"
#include "data/verdicts.hpp"

namespace whystall {
namespace {

// Removing a smaller stall would speed the program up by less than a quarter.
constexpr double worthwhile_percent = 20;

Verdict worded(Cause cause, std::string_view situation, double percent, bool is_node) {
  static const std::vector<Record> rows = parse_records(data::verdicts);
  const auto row = std::ranges::find_if(rows, [&](const Record& each) {
    return value_of(each, "cause") == name(cause) &&
           (value_of(each, "situation").empty() || value_of(each, "situation") == situation);
  });
  Verdict verdict{.text = std::string{name(cause)}, .node = {}, .cause = cause};
  if (row != rows.end())
    verdict.text = fmt::format(fmt::runtime(value_of(*row, "text")), fmt::arg("percent", std::lround(percent)));
  if (is_node) verdict.node = name(cause);
  return verdict;
}

// The reason for more than half of the time, if there is one.
std::string main_reason(const std::vector<Reason>& reasons, Cause cause, double whole_s) {
  const auto found = std::ranges::find_if(
      reasons, [&](const Reason& reason) { return reason.cause == cause && reason.seconds > whole_s / 2; });
  return found == reasons.end() ? "" : found->name;
}

}  // namespace

bool is_notable(const Times& times, Cause cause) {
  return (cause == Cause::kernel ? share(times.kernel_s, times.cpu_s()) : share(times.waiting_s, times.elapsed_s)) >=
         0.2;
}

Verdict judge(const Times& times, const std::vector<Node>& breakdown, const std::vector<Reason>& reasons,
              double shortest_s, bool only_seen_in_kernel) {
  if (times.waiting_s > times.elapsed_s / 2 && times.elapsed_s >= shortest_s) {
    return worded(Cause::waiting, main_reason(reasons, Cause::waiting, times.waiting_s),
                  100 * share(times.waiting_s, times.elapsed_s), false);
  }
  const bool has_tree = std::ranges::any_of(breakdown, [](const Node& node) { return node.percent.has_value(); });
  const bool kernel_leads =
      times.kernel_s > times.user_s || (only_seen_in_kernel && !has_tree && is_notable(times, Cause::kernel));
  if (kernel_leads && times.cpu_s() >= shortest_s) {
    return worded(Cause::kernel, main_reason(reasons, Cause::kernel, times.kernel_s),
                  100 * share(times.kernel_s, times.cpu_s()), false);
  }
  const auto percent = [&](auto key) {
    const auto node = std::ranges::find(breakdown, name(key), &Node::name);
    return node == breakdown.end() ? 0 : node->percent.value_or(0);
  };
  if (!has_tree) return worded(Cause::unknown, "", 0, false);
  const auto by_percent = [&](auto a, auto b) { return percent(a) < percent(b); };
  const Cause stall =
      std::max({Cause::memory, Cause::branch, Cause::fetch, Cause::arithmetic, Cause::sync, Cause::l1}, by_percent);
  const Cause cause = percent(stall) >= worthwhile_percent ? stall : Cause::executing;
  // What is unknown could be any cause, so it must not be enough to change the answer.
  if (percent(Cause::unknown) > (cause == Cause::executing ? worthwhile_percent : percent(cause))) {
    return worded(Cause::unknown, "unattributed", percent(Cause::unknown), true);
  }
  const Level level = std::max({Level::l2, Level::l3, Level::dram}, by_percent);
  return worded(cause, percent(level) >= 0.6 * percent(Cause::memory) ? name(level) : "", percent(cause), true);
}

}  // namespace whystall
