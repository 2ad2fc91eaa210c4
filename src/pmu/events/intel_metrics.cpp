// Intel's metrics, rewritten so that a formula names its events and other metrics itself, in double quotes.
#include <fmt/core.h>

#include "base/text.hpp"
#include "pmu/events/catalog_readers.hpp"

namespace whystall {
namespace {

using Names = std::map<std::string, std::string, std::less<>>;

std::string with_names(std::string_view formula, const Names& names) {
  const auto in_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; };
  std::string rewritten;
  while (!formula.empty()) {
    auto length = static_cast<std::size_t>(std::ranges::find_if_not(formula, in_word) - formula.begin());
    if (formula.starts_with("metric_") && formula.substr(length).starts_with("(%)")) length += 3;
    const std::string_view word = formula.substr(0, std::max<std::size_t>(length, 1));
    const auto found = names.find(word);
    rewritten += found == names.end() ? word : found->second;
    formula.remove_prefix(word.size());
  }
  return rewritten;
}

std::string quoted(std::string_view name) { return fmt::format("\"{}\"", name); }

std::string formula_of(const Json& metric) {
  Names names{{"DURATIONTIMEINSECONDS", "duration_time"}};
  for (const Json& event : metric["Events"].items()) names[event["Alias"].text()] = quoted(event["Name"].text());
  for (const Json& constant : metric["Constants"].items()) {
    const std::string name = constant["Name"].text();
    const std::string literal = name.starts_with("system.sockets") ? "#num_cpus_online" : '#' + name;
    names[constant["Alias"].text()] = parse_real(name) ? name : literal;
  }
  // Top-down formulas divide this one by the duration, so to them it means the ticks and not their rate.
  for (auto& [alias, name] : names)
    name = name == "#SYSTEM_TSC_FREQ" && metric["Category"].text() == "TMA" ? quoted("TSC") : name;
  return with_names(metric["Formula"].text(), names);
}

std::string threshold_of(const Json& threshold, const Names& by_legacy_name) {
  Names names;
  for (const Json& alias : threshold["ThresholdMetrics"].items()) {
    const auto found = by_legacy_name.find(alias["Value"].text());
    names[alias["Alias"].text()] = quoted(found == by_legacy_name.end() ? alias["Value"].text() : found->second);
  }
  // The E-cores' files name the metrics in place, and compare their percentages with fractions.
  if (contains(threshold["Formula"].text(), "metric_")) {
    for (const auto& [legacy, name] : by_legacy_name)
      names[legacy] = legacy.ends_with("(%)") ? fmt::format("({} / 100)", quoted(name)) : quoted(name);
  }
  return with_names(threshold["Formula"].text(), names);
}

}  // namespace

void read_intel_metrics(Loader& loader, const Document& document) {
  const std::vector<Json> metrics = document.json["Metrics"].items();
  if (metrics.size() > 5000)
    return loader.complain(document, document.json, "it has more metrics than the limit of 5,000");
  Names by_legacy_name;
  for (const Json& metric : metrics) by_legacy_name[metric["LegacyName"].text()] = metric["MetricName"].text();
  for (const Json& metric : metrics) {
    const std::string name = metric["MetricName"].text();
    if (name.empty() || metric["Formula"].text().empty()) {
      loader.complain(document, metric, "a metric lacks its MetricName or Formula");
      continue;
    }
    const std::string unit = metric["UnitOfMeasure"].text();
    Entry entry{.name = name,
                .terms = formula_of(metric),
                .description = description_in(metric),
                .source = document.source,
                .flags = "metric",
                .scale = unit == "percent" ? "1% " + metric["CountDomain"].text() : "1 " + unit,
                .groups = metric["MetricGroup"].text(),
                .parent = metric["ParentCategory"].text(),
                .level = metric["Level"].text(),
                .threshold = threshold_of(metric["Threshold"], by_legacy_name),
                .locate = std::string{trim(metric["LocateWith"].text())}};
    entry.mark("node", has_word("Frontend_Bound Bad_Speculation Backend_Bound Retiring", name) ||
                           !entry.parent.empty() || parse_number(entry.level) > 1U);
    loader.entries.push_back(std::move(entry));
  }
}

}  // namespace whystall
