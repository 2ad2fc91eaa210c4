#include "analyse/landings.hpp"

#include <algorithm>
#include <cmath>

namespace whystall {
namespace {

void share_out_stalls(const DecodedTrace& trace, const Calibration& calibration, SimulatedRun& run) {
  const Calibration::Overlap& overlap = calibration.overlap;
  const auto weight = [&](std::size_t i) {
    const Step& step = trace.steps[i];
    if (!waits_for_memory(step) || (run[i].cause != Cause::memory && run[i].stall > 0)) return 0.0;
    return step.data == Reach::l2 ? overlap.l2_weight : 1.0;
  };
  const auto given_up = [&](std::size_t i) {
    return run[i].cause == Cause::memory ? overlap.pooled * run[i].stall : 0;
  };
  for (std::size_t first = 0; first < run.size(); first += calibration.stretch_steps) {
    const std::size_t end = std::min(first + calibration.stretch_steps, run.size());
    double weights = 0;
    double pool = 0;
    for (std::size_t i = first; i < end; ++i) {
      weights += weight(i);
      pool += given_up(i);
    }
    for (std::size_t i = first; i < end && weights > 0; ++i) {
      const double gained = pool * weight(i) / weights;
      const double change = gained - given_up(i);
      run[i] = {run[i].gap + change, run[i].stall + change, gained > 0 ? Cause::memory : run[i].cause};
    }
  }
}

double log_odds(double probability, double least) {
  const double bounded = std::clamp(probability, least, 1 - least);
  return std::log(bounded / (1 - bounded));
}

}  // namespace

SimulatedRun run_with_stalls(const DecodedTrace& trace, const Calibration& calibration, const Conditions& conditions) {
  SimulatedRun run = simulate(trace, calibration.core, conditions);
  share_out_stalls(trace, calibration, run);
  return run;
}

std::array<Landing, 2> landings_after(const DecodedTrace& trace, std::size_t step, const Calibration& calibration) {
  const std::size_t last = trace.steps.size() - 1;
  const std::size_t next = std::min(step + 1, last);
  const bool is_fused = trace.instruction_at(step).fuses && trace.instruction_at(next).flow == Flow::conditional;
  const double skid = is_fused ? calibration.sampling.fused_skid : calibration.sampling.skid;
  return {{{trace.steps[next].site, 1 - skid}, {trace.steps[std::min(step + 2, last)].site, skid}}};
}

Landings landings_of(const DecodedTrace& trace, const SimulatedRun& run, const Calibration& calibration) {
  Landings landings{std::vector<double>(trace.sites.size()), std::vector<double>(trace.sites.size())};
  double working = 0;
  double loads = 0;
  for (std::size_t i = 0; i < run.size(); ++i) {
    working += run[i].gap - run[i].stall;
    loads += trace.instruction_at(i).memory.reads ? 1 : 0;
    landings.total += run[i].gap;
  }
  // Real cores put more samples behind a load that hits than the simulator does. Those must not pass for misses.
  const double per_load = std::min(share(calibration.sampling.behind_loads * working, loads), 1.0);
  const double kept = 1 - share(per_load * loads, working);
  for (std::size_t i = 0; i < run.size(); ++i) {
    const double cycles =
        run[i].stall + kept * (run[i].gap - run[i].stall) + (trace.instruction_at(i).memory.reads ? per_load : 0);
    for (const Landing& landing : landings_after(trace, i, calibration)) {
      landings.all[landing.site] += landing.share * cycles;
      if (run[i].cause == Cause::memory) landings.memory[landing.site] += landing.share * run[i].stall;
    }
  }
  return landings;
}

// The answer is the posterior mean over a few scales.
double fit_miss_scale(const DecodedTrace& trace, const Calibration& calibration, Conditions conditions,
                      const SampleCounts& samples) {
  if (std::ranges::none_of(trace.steps, waits_for_memory)) return 1;
  const auto simulated_landings = [&] {
    return landings_of(trace, run_with_stalls(trace, calibration, conditions), calibration);
  };
  const Landings nominal = simulated_landings();
  std::vector<double> behind_miss(trace.sites.size());
  Weight seen;
  double seen_behind = 0;
  for (std::size_t site = 0; site < trace.sites.size(); ++site) {
    behind_miss[site] = share(nominal.memory[site], nominal.all[site]);
    const auto found = samples.find(trace.sites[site].address);
    if (found == samples.end()) continue;
    seen.add(found->second);
    seen_behind += behind_miss[site] * found->second.seconds;
  }
  if (seen.samples == 0 || std::ranges::max(behind_miss) == 0) return 1;

  const Calibration::MissFit& fit = calibration.miss_fit;
  const double observed = share(seen_behind, seen.seconds);
  const double variance = fit.model_variance + 1 / (static_cast<double>(seen.samples) * observed * (1 - observed) + 1);
  double sum = 0;
  double weights = 0;
  for (const double log_scale : fit.scales) {
    set_miss_scale(conditions, std::exp(log_scale));
    const Landings landings = log_scale == 0 ? nominal : simulated_landings();
    double behind = 0;
    for (std::size_t site = 0; site < trace.sites.size(); ++site) behind += behind_miss[site] * landings.all[site];
    const double error =
        log_odds(behind / landings.total, fit.least_probability) - log_odds(observed, fit.least_probability);
    const double prior =
        std::exp(-std::pow(log_scale / (log_scale < 0 ? fit.cheaper_deviation : fit.dearer_deviation), 2) / 2);
    const double likelihood = std::pow(1 + error * error / variance / fit.freedom, -(fit.freedom + 1) / 2);
    sum += prior * likelihood * log_scale;
    weights += prior * likelihood;
  }
  return std::exp(sum / weights);
}

}  // namespace whystall
