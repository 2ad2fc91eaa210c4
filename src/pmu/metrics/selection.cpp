#include "pmu/metrics/selection.hpp"

#include "base/text.hpp"

namespace whystall {
namespace {

bool is_called(const Entry& entry, std::string_view pattern) {
  // toplev leaves out the area of an information metric, as in IPC for Info_Thread_IPC.
  const bool is_info = contains(lower(entry.name), "info_");
  return matches_glob(pattern, entry.name) || matches_glob("tma_" + std::string{pattern}, entry.name) ||
         (is_info && matches_glob("*_" + std::string{pattern}, entry.name));
}

bool is_in_group(const Model::Metric& metric, std::string_view group) {
  const std::string level = std::to_string(metric.level);
  if (metric.level > 0 && (same_name(group, "TopdownL" + level) || same_name(group, "PipelineL" + level) ||
                           same_name(group, "tma_L" + level + "_group")))
    return true;
  return std::ranges::any_of(split(metric.entry.groups, ';'),
                             [&](std::string_view own) { return matches_glob(group, own); });
}

// Gives whether the pattern wants the metric, if it speaks of it at all.
std::optional<bool> verdict_of(std::string_view pattern, const Model::Metric& metric) {
  if (pattern.starts_with('!')) pattern.remove_prefix(1);
  const bool removes = pattern.starts_with('-') || pattern.starts_with('^');
  if (removes || pattern.starts_with('+')) pattern.remove_prefix(1);
  const auto [name, deepest] = cut(pattern, '/');
  return is_called(metric.entry, name) && metric.level <= parse_integer<int>(deepest).value_or(99)
             ? std::optional{!removes}
             : std::nullopt;
}

std::optional<bool> last_verdict_of(const std::vector<std::string>& patterns, const Model::Metric& metric,
                                    std::vector<std::string>& unmatched) {
  std::optional<bool> last;
  for (const std::string& pattern : patterns) {
    const std::optional<bool> verdict = verdict_of(pattern, metric);
    if (verdict) last = verdict;
    if (verdict || pattern == "!") std::erase(unmatched, pattern);
  }
  return last;
}

}  // namespace

std::vector<std::size_t> select_metrics(const Model& model, const Selection& selection,
                                        std::vector<std::string>& unmatched) {
  const bool starts_empty = !selection.nodes.empty() && selection.nodes.front().starts_with('!');
  std::set<std::size_t> chosen;
  std::set<std::size_t> removed;  // with all below them
  for (std::size_t number = 0; number < model.metrics().size(); ++number) {
    const Model::Metric& metric = model.metrics()[number];
    if (metric.entry.is("helper") || metric.entry.is("constant")) continue;
    bool is_wanted = !starts_empty && (metric.level > 0 ? metric.level <= selection.level : selection.has_info);
    for (const std::string& group : selection.groups) {
      if (!is_in_group(metric, group) && !is_called(metric.entry, group)) continue;
      is_wanted = true;
      std::erase(unmatched, group);
    }
    std::optional<bool> verdict = last_verdict_of(selection.nodes, metric, unmatched);
    if (!verdict && metric.parent && removed.contains(*metric.parent)) verdict = false;
    if (verdict == false) removed.insert(number);
    is_wanted = verdict.value_or(is_wanted);
    if (is_wanted || (metric.level == 1 && selection.level > 0)) chosen.insert(number);
    // A node means little without those above it.
    for (auto above = metric.parent; is_wanted && selection.level > 0 && above; above = model.metrics()[*above].parent)
      chosen.insert(*above);
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace whystall
