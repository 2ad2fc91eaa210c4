#include "analyse/scopes.hpp"

#include <cmath>

namespace whystall {
namespace {

// A call of up to so many steps is a part of its caller.
constexpr std::size_t longest_short_call = 200;
constexpr std::size_t most_passages = 8;

// For each step, whether it is a call that soon returns.
std::vector<bool> short_calls_in(const DecodedTrace& trace) {
  std::vector<bool> is_short(trace.steps.size());
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const Instruction& instruction = trace.instruction_at(i);
    if (instruction.is_call()) open.push_back(i);
    if (instruction.flow != Flow::ret || open.empty()) continue;
    is_short[open.back()] = i - open.back() <= longest_short_call;
    open.pop_back();
  }
  return is_short;
}

// An iteration begins at the scope's own instruction that runs most often.
void number_iterations(std::vector<Moment>& moments, std::size_t sites) {
  std::vector<int> executions(sites);
  for (const Moment& moment : moments) executions[moment.step.site] += moment.depth == 0 ? 1 : 0;
  const auto header = std::ranges::max_element(executions) - executions.begin();
  u16 iteration = 0;
  for (Moment& moment : moments)
    moment.iteration = moment.depth == 0 && moment.step.site == header ? ++iteration : iteration;
}

bool is_unbroken(const Passage& passage) {
  return std::ranges::adjacent_find(passage.moments, [](const Moment& before, const Moment& after) {
           return before.visit == after.visit && before.index + 1 != after.index;
         }) == passage.moments.end();
}

}  // namespace

double CodeScope::iterations() const {
  double sum = 0;
  for (const Passage& passage : passages) sum += passage.iterations();
  return sum;
}

double CodeScope::steps() const {
  return count([](const Moment&) { return true; });
}

double CodeScope::trips() const {
  double visits = 0;
  for (const Passage& passage : passages) visits += std::max<int>(passage.moments.back().visit, 1);
  return iterations() / visits;
}

const Instruction* CodeScope::instruction_at(CodeAddress address) const {
  for (const Passage& passage : passages) {
    const auto found = std::ranges::find(passage.moments, address, &Moment::address);
    if (found != passage.moments.end()) return found->instruction;
  }
  return nullptr;
}

Scopes::Scopes(const std::vector<TraceModel>& models, const Estimate& estimate, const CodeMap& code)
    : models_{models}, code_{code}, loops_{loops_of(models)}, nests_{loops_} {
  for (std::size_t model = 0; model < models.size(); ++model) {
    const DecodedTrace& trace = models[model].decoded;
    const std::vector<Owner> owners = owners_in(trace);
    for (std::size_t i = 0; i < owners.size();) {
      const CodeAddress start = owners[i].start;
      double sum = 0;
      for (; i < owners.size() && owners[i].start == start; ++i) {
        const u16 site = trace.steps[i].site;
        sum += estimate.by_site[model][site] / models[model].sites[site].behaviour.executions;
      }
      if (sum > 0) shares_[start][model] += sum;
    }
  }
}

std::vector<Scopes::Owner> Scopes::owners_in(const DecodedTrace& trace) const {
  std::vector<std::pair<CodeAddress, bool>> homes;  // by site: its loop or function, and whether that is a loop
  homes.reserve(trace.sites.size());
  for (const DecodedSite& site : trace.sites) {
    const std::optional<CodeAddress> loop = nests_.loop_of(site.address);
    homes.emplace_back(loop ? *loop : code_.function_of(site.address), loop.has_value());
  }
  const std::vector<bool> is_short = short_calls_in(trace);
  std::vector<Owner> owners;
  owners.reserve(trace.steps.size());
  std::vector<Owner> callers;  // of the short calls that are open
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const auto& [home, is_loop] = homes[trace.steps[i].site];
    const Owner owner = owners.emplace_back(is_loop || callers.empty() ? Owner{home} : callers.back());
    if (is_short[i]) callers.push_back({owner.start, static_cast<u8>(owner.depth + 1)});
    if (trace.instruction_at(i).flow == Flow::ret && !callers.empty()) callers.pop_back();
  }
  return owners;
}

Passage Scopes::passage_in(std::size_t model, const CodeScope& scope) const {
  const DecodedTrace& trace = models_[model].decoded;

  const std::vector<Owner> owners = owners_in(trace);
  Passage passage{model, shares_.at(scope.start).at(model)};

  u16 visit = 0;
  for (std::size_t i = 0; i < owners.size(); ++i) {
    const Step& step = trace.steps[i];

    if (owners[i].start != scope.start) continue;
    if (!passage.moments.empty() && owners[i - 1].start != scope.start && owners[i].depth == 0) {
      const auto& [before, instruction] = trace.sites[trace.steps[i - 1].site];
      if (instruction.flow != Flow::ret && !(scope.loop && scope.loop->holds(before))) ++visit;
    }
    const DecodedSite& site = trace.sites[step.site];
    passage.moments.push_back({static_cast<u16>(i), visit, 0, owners[i].depth, step, trace.hazard_at(i), site.address,
                               trace.addresses[i], &site.instruction});
  }
  number_iterations(passage.moments, trace.sites.size());
  return passage;
}

std::vector<CodeAddress> Scopes::hottest(double least_share, std::size_t most) const {
  std::multimap<double, CodeAddress, std::greater<>> by_share;
  for (const auto& [start, by_model] : shares_) {
    double sum = 0;
    for (const auto& [model, amount] : by_model) sum += amount;
    if (sum >= least_share) by_share.emplace(sum, start);
  }
  std::vector<CodeAddress> starts;
  for (const auto& [sum, start] : by_share) {
    if (starts.size() < most) starts.push_back(start);
  }
  return starts;
}

CodeScope Scopes::scope_at(CodeAddress start) const {
  CodeScope scope{start};
  for (const LoopRange& loop : loops_) {
    if (loop.first == start) scope.loop = loop;
    if (loop.first < start && loop.holds(start)) scope.outer_loop = loop;
  }
  // Equal steps through the traces' summed shares, so that each phase of the run has its due part.
  for (const auto& [model, amount] : shares_.at(start)) scope.share += amount;
  const double step = scope.share / most_passages;
  double sum = 0;
  long draws = 0;
  for (const auto& [model, amount] : shares_.at(start)) {
    sum += amount;
    const long drawn = std::lround(sum / step) - draws;
    draws += drawn;
    if (drawn > 0) scope.passages.emplace_back(passage_in(model, scope)).share = static_cast<double>(drawn) * step;
  }
  std::ranges::stable_sort(scope.passages, std::greater{}, [](const Passage& each) {
    return std::pair{each.share, each.moments.size()};
  });
  scope.is_innermost = scope.loop && std::ranges::all_of(scope.passages, is_unbroken);
  return scope;
}

}  // namespace whystall
