#include "analyse/ratios.hpp"

#include <algorithm>
#include <cmath>

namespace whystall {
namespace {

struct Centre {
  double value = 0;
  double variance = 0;  // of the value
  double freedom = 0;
};

// Tukey's trimmed mean, with the variance from the winsorised values.
Centre centre_of(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t count = values.size();
  const std::size_t trimmed = count >= 10 ? count / 5 : 0;
  const auto kept = static_cast<double>(count - 2 * trimmed);
  Centre centre{0, 0, kept - 1};
  double mean = 0;
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = values[std::clamp(i, trimmed, count - 1 - trimmed)];
    mean += values[i] / static_cast<double>(count);
    centre.value += i >= trimmed && i + trimmed < count ? values[i] / kept : 0;
  }
  for (const double value : values) centre.variance += share(std::pow(value - mean, 2), kept * (kept - 1));
  return centre;
}

// Student's t for a two-sided 99% interval.
double critical_t(double freedom) {
  constexpr std::array<double, 8> table{63.657, 9.925, 5.841, 4.604, 4.032, 3.707, 3.499, 3.355};
  if (freedom < 9) return table.at(static_cast<std::size_t>(std::max(freedom, 1.0)) - 1);
  constexpr double z = 2.5758;
  return z + (std::pow(z, 3) + z) / (4 * freedom) +
         (5 * std::pow(z, 5) + 16 * std::pow(z, 3) + 3 * z) / (96 * freedom * freedom);
}

TimeRatio ratio_from(const Centre& difference) {
  if (difference.freedom < 1) return {std::exp(difference.value)};
  const double margin = std::min(critical_t(difference.freedom) * std::sqrt(difference.variance), 20.0);
  return {std::exp(difference.value), std::exp(difference.value - margin), std::exp(difference.value + margin)};
}

std::vector<double> logarithms(std::vector<double> values) {
  for (double& value : values) value = std::log(std::max(value, 1e-9));
  return values;
}

}  // namespace

double typical_s(const std::vector<double>& runs_s) {
  return runs_s.empty() ? 0 : std::exp(centre_of(logarithms(runs_s)).value);
}

TimeRatio paired_ratio(const std::vector<double>& first_s, const std::vector<double>& second_s) {
  std::vector<double> ratios(std::min(first_s.size(), second_s.size()));
  for (std::size_t round = 0; round < ratios.size(); ++round) ratios[round] = share(second_s[round], first_s[round]);
  return ratio_from(centre_of(logarithms(std::move(ratios))));
}

// Yuen's test, which is Welch's for trimmed means.
TimeRatio unpaired_ratio(const std::vector<double>& first_s, const std::vector<double>& second_s) {
  const Centre first = centre_of(logarithms(first_s));
  const Centre second = centre_of(logarithms(second_s));
  const double variance = first.variance + second.variance;
  const double least = std::min(first.freedom, second.freedom);
  const double freedom = share(variance * variance, share(std::pow(first.variance, 2), first.freedom) +
                                                        share(std::pow(second.variance, 2), second.freedom));
  return ratio_from({second.value - first.value, variance, least < 1 ? 0 : std::max(freedom, least)});
}

bool is_tight(const TimeRatio& ratio) {
  return ratio.high && std::log(*ratio.high / ratio.ratio) <= std::max(0.02, 0.1 * std::abs(std::log(ratio.ratio)));
}

}  // namespace whystall
