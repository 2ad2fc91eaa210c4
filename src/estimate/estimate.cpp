#include "estimate/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace whystall {
namespace {

constexpr double z_95 = 1.96;

void charge(Estimate& estimate, const TraceModel& trace, const SiteModel& culprit, Cause cause, double amount) {
  if (amount <= 0) return;
  Charge& entry = estimate.charges[{culprit.site.address, cause}];
  entry.share += amount;
  entry.instruction = culprit.site.instruction;
  entry.behaviour.add(culprit.behaviour, share(amount, culprit.behaviour.executions));
  if (amount > entry.footprint_weight) {
    entry.footprint_weight = amount;
    entry.footprint_bytes = trace.footprint_bytes;
  }
}

struct TraceTotals {
  PerCause all;
  PerCause spread;
};

// Divides a share of the samples at one site as its trace says.
PerCause divide(Estimate& estimate, const TraceModel& trace, const SiteModel& site, double amount,
                TraceTotals& totals) {
  PerCause spread;
  spread.add(site.spread, amount * std::max(1 - site.pinned.sum(), 0.0));
  PerCause all = spread;
  all.add(site.pinned, amount);
  totals.all.add(all, 1);
  totals.spread.add(spread, 1);

  const SiteModel& holder = trace.sites[site.held_by];
  charge(estimate, trace, holder, Cause::memory, amount * site.pinned[Cause::memory]);
  for (const Cause cause : {Cause::sync, Cause::arithmetic, Cause::l1, Cause::executing, Cause::unknown}) {
    charge(estimate, trace, holder, cause, all[cause]);
  }
  charge(estimate, trace, site, Cause::fetch, all[Cause::fetch]);
  return all;
}

// Traces are a sample too. The more they disagree, the less sure is their mean.
PerCause variance_between(const std::vector<TraceTotals>& traces, const PerCause& shares) {
  PerCause variance;
  for (const TraceTotals& trace : traces) {
    for (std::size_t cause = 0; cause < variance.values.size(); ++cause) {
      variance.values[cause] += std::pow(trace.all.values[cause] - trace.all.sum() * shares.values[cause], 2);
    }
  }
  return variance;
}

PerLevel split_memory(const Estimate& estimate) {
  PerLevel levels;
  for (const auto& [blame, entry] : estimate.charges) {
    if (blame.cause == Cause::memory)
      levels.add(entry.behaviour.levels, share(entry.share, entry.behaviour.levels.sum()));
  }
  PerLevel shares;
  shares.add(levels, share(estimate.shares[Cause::memory], levels.sum()));
  if (levels.sum() == 0) shares[Level::l2] = estimate.shares[Cause::memory];
  return shares;
}

}  // namespace

double sampling_margin(double share, u64 samples) {
  // Agresti and Coull's interval, which is never zero.
  const double count = static_cast<double>(samples) + 4;
  const double centre = (std::clamp(share, 0.0, 1.0) * static_cast<double>(samples) + 2) / count;
  return z_95 * std::sqrt(centre * (1 - centre) / count);
}

Estimator::Estimator(const Evidence& evidence, const CoreModel& core)
    : models_{model_traces(evidence, core)}, undecodable_{evidence.undecodable} {
  for (std::size_t trace = 0; trace < models_.size(); ++trace) {
    for (std::size_t site = 0; site < models_[trace].sites.size(); ++site) {
      occurrences_[models_[trace].sites[site].site.address].push_back({trace, site});
    }
  }
}

Estimate Estimator::estimate(const SampleCounts& samples, const Relevance& relevance) const {
  const Weight all = total(samples);
  Estimate estimate;
  estimate.samples = all.samples;
  std::vector<double> weights;
  weights.reserve(models_.size());
  for (const TraceModel& model : models_) weights.push_back(model.weight_s * (relevance ? relevance(model) : 1));
  const auto likelihood = [&](const Occurrence& at) {
    return weights[at.trace] * models_[at.trace].sites[at.site].expected;
  };

  std::vector<TraceTotals> totals(models_.size());
  PerCause thin;  // how the thin addresses that traces cover were divided
  std::vector<std::pair<CodeAddress, double>> uncovered;
  for (const auto& [address, weight] : samples) {
    const double amount = share(weight.seconds, all.seconds);
    const auto found = occurrences_.find(address);
    if (found == occurrences_.end()) {
      uncovered.emplace_back(address, amount);
      continue;
    }
    double sum = 0;
    for (const Occurrence& at : found->second) sum += likelihood(at);
    for (const Occurrence& at : found->second) {
      const TraceModel& trace = models_[at.trace];
      const PerCause parts =
          divide(estimate, trace, trace.sites[at.site], amount * share(likelihood(at), sum), totals[at.trace]);
      if (is_thin(weight, all)) thin.add(parts, 1);
    }
  }
  for (std::size_t i = 0; i < models_.size(); ++i) {
    estimate.shares.add(totals[i].all, 1);
    if (totals[i].spread.sum() == 0) continue;
    for (const SiteModel& site : models_[i].sites) {
      charge(estimate, models_[i], site, Cause::branch, totals[i].spread[Cause::branch] * site.branch_blame);
      charge(estimate, models_[i], site, Cause::memory, totals[i].spread[Cause::memory] * site.memory_blame);
    }
  }
  const PerCause variance = variance_between(totals, estimate.shares);

  // Traces begin at random times, so the thin code that they cover is a fair sample of the thin code that they miss.
  double extrapolated = 0;
  for (const auto& [address, amount] : uncovered) {
    if (is_thin(samples.at(address), all) && thin.sum() > 0.05 && !undecodable_.contains(address)) {
      estimate.shares.add(thin, amount / thin.sum());
      extrapolated += amount;
    } else {
      estimate.shares[Cause::unknown] += amount;
      estimate.charges[{address, Cause::unknown}].share += amount;
    }
  }
  for (std::size_t cause = 0; cause < variance.values.size(); ++cause) {
    const double guess = extrapolated * share(thin.values[cause], thin.sum()) / 2;
    estimate.margins.values[cause] = std::hypot(sampling_margin(estimate.shares.values[cause], all.samples),
                                                z_95 * std::sqrt(variance.values[cause]), guess);
  }
  estimate.memory_shares = split_memory(estimate);
  return estimate;
}

}  // namespace whystall
