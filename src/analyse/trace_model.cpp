#include "analyse/trace_model.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analyse/landings.hpp"
#include "simulate/footprint.hpp"
#include "simulate/pipeline.hpp"

namespace whystall {
namespace {

// Causes are removed in this order, and each is credited with the time that its removal then saves. Where two overlap,
// removing the first saves nothing, so the later one gets that time.
constexpr std::array removal_order{Cause::memory, Cause::sync,   Cause::arithmetic,
                                   Cause::fetch,  Cause::branch, Cause::l1};
// These stall one instruction for so long that the samples pile up right behind it.
constexpr std::array pinned_causes{Cause::memory, Cause::sync, Cause::arithmetic};

// If not, removing the cause would change nothing, and that simulation is skipped.
bool may_have(const DecodedTrace& trace, Cause cause) {
  return std::ranges::any_of(trace.steps, [&](const Step& step) {
    const Work work = trace.sites[step.site].instruction.work;
    switch (cause) {
      case Cause::memory: return waits_for_memory(step);
      case Cause::sync: return work == Work::locked || work == Work::fence || work == Work::spin;
      case Cause::arithmetic: return work == Work::divide;
      case Cause::fetch: return step.code != Reach::l1;
      case Cause::branch: return step.mispredicted;
      default: return true;
    }
  });
}

// For each stretch of the trace, the cycles that each cause costs. What no removal saves is `executing`.
std::vector<PerCause> costs_by_removal(const DecodedTrace& trace, const Calibration& calibration,
                                       const Conditions& conditions, const SimulatedRun& full) {
  const auto by_stretch = [&](const SimulatedRun& run) {
    std::vector<double> cycles((run.size() + calibration.stretch_steps - 1) / calibration.stretch_steps);
    for (std::size_t i = 0; i < run.size(); ++i) cycles[i / calibration.stretch_steps] += run[i].gap;
    return cycles;
  };
  std::vector<double> left = by_stretch(full);
  std::vector<PerCause> costs(left.size());
  WhatIf what_if;
  for (const Cause cause : removal_order) {
    what_if.remove(cause);
    if (!may_have(trace, cause)) continue;
    const std::vector<double> after = by_stretch(simulate(trace, calibration.core, conditions, what_if));
    for (std::size_t i = 0; i < left.size(); ++i) {
      costs[i][cause] = std::max(left[i] - after[i], 0.0);
      left[i] -= costs[i][cause];
    }
  }
  for (std::size_t i = 0; i < left.size(); ++i) costs[i][Cause::executing] = std::max(left[i], 1e-6);
  return costs;
}

// Adds one stretch to the sites' sums, in cycles.
void add_stretch(const DecodedTrace& trace, const Calibration& calibration, const SimulatedRun& full, std::size_t first,
                 PerCause cost, std::vector<SiteModel>& sites) {
  const std::size_t end = std::min(first + calibration.stretch_steps, full.size());
  PerCause stalls;
  double mispredicts = 0;
  double guessed = 0;
  double missed = 0;
  for (std::size_t i = first; i < end; ++i) {
    const Step& step = trace.steps[i];
    stalls[full[i].cause] += full[i].stall;
    mispredicts += step.mispredicted ? 1 : 0;
    guessed += step.mispredicted && step.unobserved ? 1 : 0;
    missed += waits_for_memory(step) ? 1 : 0;
  }
  // Other work goes on during a stall, so removing it saves only a part of its length.
  PerCause saved;
  for (const Cause cause : pinned_causes) {
    saved[cause] = std::min(share(cost[cause], stalls[cause]), 1.0);
    cost[cause] -= saved[cause] * stalls[cause];
  }
  cost[Cause::unknown] = cost[Cause::branch] * share(guessed, mispredicts);
  cost[Cause::branch] -= cost[Cause::unknown];
  for (std::size_t i = first; i < end; ++i) {
    const Step& step = trace.steps[i];
    for (const Landing& landing : landings_after(trace, i, calibration)) {
      sites[landing.site].pinned[full[i].cause] += landing.share * full[i].stall * saved[full[i].cause];
    }
    SiteModel& site = sites[step.site];
    site.spread.add(cost, share(1, end - first));
    if (step.mispredicted && !step.unobserved) site.branch_blame += share(cost[Cause::branch], mispredicts - guessed);
    if (waits_for_memory(step)) site.memory_blame += share(cost[Cause::memory], missed);
  }
}

// For each site, the instruction that its samples mostly waited for.
void find_holders(const DecodedTrace& trace, const Calibration& calibration, const SimulatedRun& full,
                  std::vector<SiteModel>& sites) {
  std::unordered_map<std::size_t, double> held;  // by the site sampled and the site waited for
  for (std::size_t i = 0; i + 2 < full.size(); ++i) {
    for (const Landing& landing : landings_after(trace, i, calibration))
      held[landing.site * sites.size() + trace.steps[i].site] += landing.share * full[i].gap;
  }
  std::vector<double> longest(sites.size());
  for (std::size_t i = 0; i < sites.size(); ++i) sites[i].held_by = i;
  for (const auto& [pair, cycles] : held) {
    const std::size_t sampled = pair / sites.size();
    if (cycles <= longest[sampled]) continue;
    longest[sampled] = cycles;
    sites[sampled].held_by = pair % sites.size();
  }
}

void turn_into_shares(std::vector<SiteModel>& sites, const Landings& landings, std::size_t steps, double scatter) {
  double branch_blame = 0;
  double memory_blame = 0;
  for (const SiteModel& site : sites) {
    branch_blame += site.branch_blame;
    memory_blame += site.memory_blame;
  }
  for (std::size_t i = 0; i < sites.size(); ++i) {
    SiteModel& site = sites[i];

    site.expected =
        (1 - scatter) * landings.all[i] / landings.total + scatter * share(site.behaviour.executions, steps);
    for (double& cycles : site.pinned.values) cycles = share(cycles, landings.all[i]);
    const double spread = site.spread.sum();
    for (double& cycles : site.spread.values) cycles = share(cycles, spread);
    site.branch_blame = share(site.branch_blame, branch_blame);
    site.memory_blame = share(site.memory_blame, memory_blame);
  }
}

double footprint_of_misses(const DecodedTrace& trace, const SeenAddresses& seen) {
  std::set<u16> missing;
  for (const Step& step : trace.steps) {
    if (step.data != Reach::l1) missing.insert(step.site);
  }
  std::vector<DataAddress> addresses;
  for (const u16 site : missing) {
    const auto found = seen.find(trace.sites[site].address);
    if (found != seen.end())
      addresses.insert(addresses.end(), found->second.items().begin(), found->second.items().end());
  }
  return data_footprint(std::move(addresses));
}

std::vector<SiteModel> model_sites(const DecodedTrace& trace, const Calibration& calibration,
                                   const Conditions& conditions) {
  const std::vector<Behaviour> behaviour = behaviour_in(trace, conditions.data_beyond);
  std::vector<SiteModel> sites(trace.sites.size());
  for (std::size_t i = 0; i < sites.size(); ++i) {
    sites[i].site = trace.sites[i];
    sites[i].behaviour = behaviour[i];
  }
  const SimulatedRun full = run_with_stalls(trace, calibration, conditions);
  const std::vector<PerCause> costs = costs_by_removal(trace, calibration, conditions, full);
  for (std::size_t i = 0; i < costs.size(); ++i)
    add_stretch(trace, calibration, full, i * calibration.stretch_steps, costs[i], sites);
  find_holders(trace, calibration, full, sites);
  turn_into_shares(sites, landings_of(trace, full, calibration), trace.steps.size(), calibration.sampling.scatter);
  return sites;
}

}  // namespace

std::vector<TraceModel> model_traces(const Evidence& evidence, const Decoder& decoder, const Calibration& calibration) {
  const PerLevel code_beyond = levels_beyond(code_footprint(evidence.samples), calibration.core.caches);
  std::vector<TraceModel> models;
  for (const Trace& trace : evidence.traces) {
    if (trace.steps.empty()) continue;
    const DecodedTrace decoded = decode(trace, decoder);
    const double footprint_bytes = footprint_of_misses(decoded, evidence.addresses);
    Conditions conditions{levels_beyond(footprint_bytes, calibration.core.caches), code_beyond};
    conditions.miss_scale = fit_miss_scale(decoded, calibration, conditions, evidence.samples);
    models.push_back({trace.id, trace.time_s, trace.weight_s, footprint_bytes,
                      model_sites(decoded, calibration, conditions), trace.region});
  }
  return models;
}

}  // namespace whystall
