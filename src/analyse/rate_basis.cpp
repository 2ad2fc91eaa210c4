#include "analyse/rate_basis.hpp"

#include <cmath>
#include <numeric>

namespace whystall {
namespace {

// A short trace meets much data for the first time, and takes it for misses though the real caches held it. The samples
// know the share of the misses better. So the model's other cycles are taken to be the rest of the time, unless there
// is too little of that to measure.
double real_cycles(const TraceModel& model, const PerCause& sampled, const Calibration& calibration) {
  constexpr double share_deviation = 0.07;
  const double all = model.cycles.sum();
  const double modelled_rest = 1 - model.cycles[Cause::memory] / all;
  const double sampled_rest = std::max(1 - share(sampled[Cause::memory], sampled.sum()), 0.01);
  const double by_model = std::pow(calibration.doubts.deviations[Cause::memory] * (1 - modelled_rest), 2);
  const double by_samples = std::pow(share_deviation / sampled_rest, 2);
  const double estimated = all * std::pow(modelled_rest / sampled_rest, by_model / (by_model + by_samples));
  if (!model.measured) return estimated;
  // A variable is watched for a moment that may not be typical. Where misses matter, the samples are a second opinion.
  const double variance = by_model * by_samples / (by_model + by_samples) + std::pow(calibration.doubts.unmeasured, 2);
  const double of_pace = std::pow(model.measured->deviation, 2) * (1 - sampled_rest);
  return 1 / std::lerp(1 / (model.steps * model.measured->cycles), 1 / estimated, of_pace / (of_pace + variance));
}

}  // namespace

RateBasis::RateBasis(const Profile& of, const Estimator& estimator, const Estimate& whole, const Calibration& with,
                     double seconds)
    : profile{of},
      models{estimator.models()},
      estimate{whole},
      calibration{with},
      user_s{seconds},
      clock_hz{probed_clock(of.evidence.traces).value_or(with.core.clock_hz)} {
  for (std::size_t i = 0; i < models.size(); ++i) {
    weights.push_back(whole.by_trace[i].sum());
    cycles.push_back(real_cycles(models[i], whole.by_trace[i], with));
  }
}

WeightedMean RateBasis::mean(const std::vector<double>& by, const std::function<double(std::size_t)>& figure) const {
  const double whole = std::reduce(by.begin(), by.end());
  std::vector<std::size_t> used;
  WeightedMean found;
  for (std::size_t i = 0; i < by.size(); ++i) {
    if (by[i] == 0) continue;
    used.push_back(i);
    found.mean += by[i] / whole * figure(i);
  }
  double variance = 0;
  for (std::size_t at = 0; at < used.size(); ++at) {
    const std::size_t own = used[at];
    const std::optional<std::size_t> peer = models[own].peer;
    const std::size_t neighbour = at > 0 ? used[at - 1] : used[std::min<std::size_t>(1, used.size() - 1)];
    const double part = by[own] / whole;
    variance += std::pow(part * (figure(own) - figure(peer && by[*peer] > 0 ? *peer : neighbour)), 2) / 2;
    // The weights come from samples.
    variance +=
        share(part * std::pow(figure(own) - found.mean, 2), whole * static_cast<double>(estimate.shares.samples));
  }
  found.deviation = std::sqrt(variance);
  return found;
}

double measured_share(const RateBasis& basis) {
  return basis.mean(basis.weights, [&](std::size_t i) { return basis.models[i].trust; }).mean;
}

double unexplained_share(const RateBasis& basis) {
  return basis.mean(basis.weights, [&](std::size_t i) { return basis.models[i].unexplained; }).mean;
}

double deviation_of_pace(const RateBasis& basis, const std::vector<double>& weights) {
  const Calibration::Doubts& doubts = basis.calibration.doubts;
  const auto of_trace = [&](std::size_t i) {
    const TraceModel& model = basis.models[i];
    const bool is_by_register = model.measured && model.measured->deviation <= doubts.by_register;
    return std::lerp(doubts.unmeasured, is_by_register ? doubts.all_registers : doubts.all_variables, model.trust);
  };
  return basis.mean(weights, of_trace).mean;
}

}  // namespace whystall
