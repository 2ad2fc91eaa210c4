#include "analyse/paces.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace whystall {
namespace {

using Mix = std::vector<std::pair<CodeAddress, double>>;  // each site's share of the steps, sorted

Mix mix_of(const DecodedTrace& trace) {
  Mix mix;
  mix.reserve(trace.sites.size());
  for (const DecodedSite& site : trace.sites) mix.emplace_back(site.address, 0);
  for (const Step& step : trace.steps) mix[step.site].second += share(1, trace.steps.size());
  std::ranges::sort(mix);
  return mix;
}

// From 0 to 1.
double likeness(const Mix& a, const Mix& b) {
  double common = 0;
  auto other = b.begin();
  for (const auto& [address, amount] : a) {
    while (other != b.end() && other->first < address) ++other;
    if (other != b.end() && other->first == address) common += std::min(amount, other->second);
  }
  return common;
}

PerCause factors_at(double pull, const PerCause& costs, const Calibration::Doubts& doubts) {
  PerCause factors;
  for (const Cause cause : all_causes) {
    const double deviation = doubts.deviations[cause];
    const double moved = pull * deviation * share(costs[cause], costs.sum());
    factors[cause] = std::exp(deviation * std::clamp(moved, -doubts.most_deviations, doubts.most_deviations));
  }
  // A sibling takes at most half of the core.
  const double most_smt = std::max(costs[Cause::executing] + costs[Cause::l1], costs[Cause::smt]);
  factors[Cause::smt] = std::min(factors[Cause::smt], share(most_smt, costs[Cause::smt]));
  return factors;
}

double scaled_sum(const PerCause& costs, const PerCause& factors) {
  double sum = 0;
  for (const Cause cause : all_causes) sum += costs[cause] * factors[cause];
  return sum;
}

}  // namespace

std::optional<double> probed_clock(const std::vector<Trace>& traces) {
  std::vector<double> probes;
  for (const Trace& trace : traces) {
    if (trace.pace.clock_hz > 1e7 && trace.pace.clock_hz < 1e10) probes.push_back(trace.pace.clock_hz);
  }
  return probes.empty() ? std::nullopt : std::optional{median(std::move(probes))};
}

double width_share_at(const std::vector<Trace>& traces, const Trace& trace, const CoreModel& core) {
  // A sibling comes and goes, so the probes just before and after count too.
  constexpr double memory_s = 0.1;
  double sum = 0;
  double weights = 0;
  for (const Trace& other : traces) {
    if (other.id != trace.id || other.pace.nops == 0 || core.nops == 0) continue;
    const double weight = 1 / (1 + std::pow((other.time_s - trace.time_s) / memory_s, 2));
    const double left = other.pace.nops / core.nops;
    sum += weight * (left > 0.85 ? 1 : std::max(left, 0.5));
    weights += weight;
  }
  return weights > 0 ? sum / weights : 1;
}

std::optional<MeasuredCost> measured_cost(const Pace& pace, double clock_hz, const Calibration& calibration) {
  // A register is read over a longer time, and disturbs nothing. Fused pairs let a core exceed its width.
  for (const auto& [steps_per_s, deviation] : {std::pair{pace.by_register, calibration.doubts.by_register},
                                               std::pair{pace.by_variable, calibration.doubts.by_variable}}) {
    if (steps_per_s > clock_hz / 1e4 && steps_per_s < 1.5 * calibration.core.width * clock_hz)
      return MeasuredCost{clock_hz / steps_per_s, deviation};
  }
  return std::nullopt;
}

std::vector<Excess> excesses_of(const std::vector<TraceCost>& costs) {
  std::vector<Mix> mixes;
  mixes.reserve(costs.size());
  for (const TraceCost& cost : costs) mixes.push_back(mix_of(*cost.trace));
  std::vector<Excess> excesses(costs.size());
  for (std::size_t own = 0; own < costs.size(); ++own) {
    std::optional<std::size_t>& peer = excesses[own].peer;
    double weights = 0;
    double squared_weights = 0;
    double sum = 0;
    double squares = 0;
    for (std::size_t other = 0; other < costs.size(); ++other) {
      const double like = likeness(mixes[own], mixes[other]);
      if (other != own && like > 0.5 && (!peer || other < own || (*peer < own && other - own < own - *peer)))
        peer = other;
      if (!costs[other].measured) continue;
      // The same code on other data is another matter, and the model's cycles tell that apart.
      const double apart = 2 * std::hypot(std::log(costs[other].modelled / costs[own].modelled),
                                          2 * (costs[other].memory_share - costs[own].memory_share));
      const double weight = like * std::exp(-apart * apart);
      const double excess = std::log(costs[other].measured->cycles / costs[other].modelled);
      weights += weight;
      squared_weights += weight * weight;
      sum += weight * excess;
      squares += weight * (excess * excess + std::pow(costs[other].measured->deviation, 2));
    }
    if (weights < 1e-3) continue;
    const double mean = sum / weights;
    const double variance = std::max(squares / weights - mean * mean, 0.0);
    const double trust = std::min(weights, 1.0);
    excesses[own] = {std::exp(trust * mean), std::sqrt(variance * squared_weights) / weights, trust, peer};
  }
  return excesses;
}

Reconciled reconcile(const PerCause& costs, const Excess& excess, const Calibration::Doubts& doubts) {
  // The part of the difference that may be the measurement's own is left alone.
  const double difference = std::log(excess.ratio);
  const double ratio = std::exp(std::copysign(std::max(std::abs(difference) - excess.deviation, 0.0), difference));
  const double real = ratio * costs.sum();
  // The likeliest factors: each cause moves in proportion to its size and to the doubt about it.
  constexpr double strongest_pull = 25;
  double low = -strongest_pull;
  double high = strongest_pull;
  for (int halving = 0; halving < 24; ++halving) {
    const double pull = (low + high) / 2;
    (scaled_sum(costs, factors_at(pull, costs, doubts)) < real ? low : high) = pull;
  }
  const PerCause stretched = factors_at(low, costs, doubts);
  const double left = 1 - share(scaled_sum(costs, stretched), real);
  // The more is left over even so, the surer it is that the model lacks something, and is not just off.
  const PerCause factors = factors_at(low * std::clamp(1 - 4 * left, 0.0, 1.0), costs, doubts);
  return {factors, left < 0.001 ? 0 : ratio - share(scaled_sum(costs, factors), costs.sum())};
}

}  // namespace whystall
