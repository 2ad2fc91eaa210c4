#include "diagnose/instruction_gate.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analyse/ratios.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

// Of an estimate's own margin, the part that does not cancel between two versions of a program, however many runs
// there are.
constexpr double lasting_share = 0.125;

std::vector<double> values_of(const Contender& contender) {
  std::vector<double> values;
  values.reserve(contender.instructions.size());
  for (const Count& count : contender.instructions) values.push_back(count.value.value_or(0));
  return values;
}

// As a share of the count.
double mean_margin(const Contender& contender) {
  double sum = 0;
  for (const Count& count : contender.instructions) sum += share(count.margin.value_or(0), count.value.value_or(0));
  return share(sum, contender.instructions.size());
}

std::string in_quotes(const Contender& contender) { return fmt::format("'{}'", shorten(contender.name, 60)); }

std::string source_of(const Contender& contender) {
  const Count& count = contender.instructions.at(0);
  if (count.status == CountStatus::estimated) return "estimated";
  return count.formula.starts_with("Valgrind") ? "counted by Valgrind" : "counted";
}

std::string verdict_on_instructions(const Contender& first, const Contender& second) {
  const TimeRatio& ratio = second.instruction_ratio.value();
  if (ratio.is_significant() == false || ratio.ratio == 1)
    return fmt::format("No significant difference: {} runs {:.3f} to {:.3f} times the instructions of {} ({}).",
                       in_quotes(second), ratio.low.value_or(1), ratio.high.value_or(1), in_quotes(first),
                       source_of(second));
  const double percent = 100 * std::abs(ratio.ratio - 1);
  return fmt::format("{} runs {:.{}f}% {} instructions than {} ({}).", in_quotes(second), percent, percent < 1 ? 3 : 1,
                     ratio.ratio < 1 ? "fewer" : "more", in_quotes(first), source_of(second));
}

}  // namespace

TimeRatio instruction_ratio(const Contender& first, const Contender& second) {
  const TimeRatio ratio = unpaired_ratio(values_of(first), values_of(second));
  const double margin = std::hypot(mean_margin(first), mean_margin(second));
  if (!ratio.high && margin == 0) return ratio;
  const double width =
      ratio.high ? std::hypot(std::log(*ratio.high / ratio.ratio), lasting_share * margin) : std::log1p(margin);
  return {ratio.ratio, ratio.ratio * std::exp(-width), ratio.ratio * std::exp(width)};
}

bool are_instructions_settled(const std::vector<Contender>& all, std::optional<double> tolerance) {
  const double of_estimates = std::clamp(tolerance.value_or(1), 0.02, 0.05);
  return std::ranges::all_of(std::span{all}.subspan(1), [&](const Contender& each) {
    const TimeRatio ratio = unpaired_ratio(values_of(all[0]), values_of(each));
    return !ratio.high || *ratio.high / ratio.ratio < 1 + (mean_margin(each) > 0 ? of_estimates : 0.001);
  });
}

void conclude_by_instructions(Comparison& comparison) {
  std::vector<Contender>& all = comparison.contenders;
  for (Contender& each : all) each.typical_instructions = typical_s(values_of(each));
  for (Contender& each : std::span{all}.subspan(1)) {
    each.instruction_ratio = instruction_ratio(all[0], each);
    if (source_of(each) != source_of(all[0]) && !has_finding(comparison.findings, "different-counts"))
      comparison.findings.push_back({"different-counts", "the instructions were not found in the same way",
                                     fmt::format("those of {} are {}, and those of {} are {}", in_quotes(all[0]),
                                                 source_of(all[0]), in_quotes(each), source_of(each)),
                                     "a difference may be the methods'; use one for both"});
  }
  std::erase_if(comparison.findings,
                [](const Finding& finding) { return has_word("no-interval edge-of-sweep", finding.id); });
  comparison.best =
      static_cast<std::size_t>(std::ranges::min_element(all, {}, &Contender::typical_instructions) - all.begin());
  const Contender& best = all[comparison.best];
  comparison.verdict = all.size() == 2 ? verdict_on_instructions(all[0], all[1])
                                       : fmt::format("Fewest instructions: {} ({}).", in_quotes(best), source_of(best));
}

std::vector<std::string> longer_than(const Comparison& comparison, double tolerance) {
  std::vector<std::string> names;
  for (const Contender& each : comparison.contenders) {
    const std::optional<TimeRatio>& ratio = each.instruction_ratio;
    if (ratio && ratio->ratio > 1 + tolerance && ratio->is_significant() != false) names.push_back(in_quotes(each));
  }
  return names;
}

}  // namespace whystall
