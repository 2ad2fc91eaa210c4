#include "analyse/rates.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>


namespace whystall {
namespace {

// Standard deviations, as shares of a figure.
constexpr double clock_deviation = 0.01;
constexpr double listed_clock_deviation = 0.1;
constexpr double pace_deviation = 0.03;  // that no number of measured paces shrinks

constexpr double smallest_speed_share = 0.02;
constexpr std::size_t most_speeds = 20;

struct EventRow {
  TraceEvent event;
  std::string_view name;
  double deviation;  // of the model that finds such events; replayed ones are exact
};

constexpr auto estimated_events = std::to_array<EventRow>({{TraceEvent::instructions, "instructions", 0},
                                                     {TraceEvent::branches, "branches", 0},
                                                     {TraceEvent::branch_misses, "branch-misses", 0.25},
                                                     {TraceEvent::loads, "L1-dcache-loads", 0},
                                                     {TraceEvent::stores, "L1-dcache-stores", 0},
                                                     {TraceEvent::l1_misses, "L1-dcache-load-misses", 0.25},
                                                     {TraceEvent::code_misses, "L1-icache-load-misses", 0.4},
                                                     {TraceEvent::llc_loads, "LLC-loads", 0.5},
                                                     {TraceEvent::llc_load_misses, "LLC-load-misses", 0.5},
                                                     {TraceEvent::llc_references, "cache-references", 0.5},
                                                     {TraceEvent::llc_misses, "cache-misses", 0.5},
                                                     {TraceEvent::loads, "dTLB-loads", 0},
                                                     {TraceEvent::page_walks, "dTLB-load-misses", 0.5}});

struct WeightedMean {
  double mean = 0;
  double deviation = 0;
};

// Of a figure of each trace. Traces are in order of time, and a change of phase is no error, so the deviation comes
// from the differences between neighbours.
WeightedMean mean_over(const std::vector<double>& weights, const std::function<double(std::size_t)>& figure) {
  const double whole = std::reduce(weights.begin(), weights.end());
  WeightedMean found;
  double variance = 0;
  std::optional<std::size_t> before;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    found.mean += weights[i] / whole * figure(i);
    if (before) variance += weights[i] * weights[*before] * std::pow((figure(i) - figure(*before)) / whole, 2) / 2;
    before = i;
  }
  found.deviation = std::sqrt(variance);
  return found;
}

double deviation_of_pace(double trust, const Calibration& calibration) {
  return std::lerp(calibration.doubts.unmeasured, pace_deviation, trust);
}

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

// Some of the code, and the instructions that begin its iterations or calls.
struct Piece {
  CodeAddress start{};
  double sampled = 0;            // its share of the samples
  std::vector<double> steps{};   // this and the next two are by trace
  std::vector<double> shares{};  // of the trace's time, as the model has it
  std::vector<double> entries{};
};

using PieceOf = std::function<std::optional<CodeAddress>(CodeAddress)>;

std::vector<Piece> hot_pieces(const RateBasis& basis, const PieceOf& piece_of) {
  const SampleCounts& samples = basis.profile.evidence.samples;
  const double whole_s = total(samples).seconds;
  std::map<CodeAddress, Piece> pieces;
  for (const auto& [address, weight] : samples) {
    if (const std::optional<CodeAddress> start = piece_of(address))
      pieces.try_emplace(*start, Piece{*start}).first->second.sampled += share(weight.seconds, whole_s);
  }
  std::erase_if(pieces, [](const auto& each) { return each.second.sampled < smallest_speed_share; });
  for (auto& [start, piece] : pieces) piece.steps = piece.shares = piece.entries = std::vector<double>(basis.models.size());
  for (std::size_t trace = 0; trace < basis.models.size() && !pieces.empty(); ++trace) {
    for (const SiteModel& site : basis.models[trace].sites) {
      const std::optional<CodeAddress> start = piece_of(site.site.address);
      const auto piece = start ? pieces.find(*start) : pieces.end();
      if (piece == pieces.end()) continue;
      piece->second.steps[trace] += site.behaviour.executions;
      piece->second.shares[trace] += site.expected;
      if (site.site.address == *start) piece->second.entries[trace] = site.behaviour.executions;
    }
  }
  std::vector<Piece> hot;
  hot.reserve(pieces.size());
  for (auto& [start, piece] : pieces) hot.push_back(std::move(piece));
  std::ranges::stable_sort(hot, std::greater{}, &Piece::sampled);
  hot.resize(std::min(hot.size(), most_speeds));
  return hot;
}

Speed speed_of(const RateBasis& basis, const Piece& piece, const Location& location) {
  const std::vector<TraceModel>& models = basis.models;
  Speed speed{location.frame(), location.module, location.address, piece.sampled * basis.user_s};
  std::vector<double> weights = basis.weights;
  const WeightedMean modelled = mean_over(weights, [&](std::size_t i) { return piece.shares[i]; });
  if (modelled.mean == 0) return speed;
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= piece.shares[i];
  const auto per_cycle = [&](const std::vector<double>& counts) {
    return mean_over(weights, [&](std::size_t i) { return counts[i] / (piece.shares[i] * basis.cycles[i]); });
  };
  const WeightedMean steps = per_cycle(piece.steps);
  const double trust = mean_over(weights, [&](std::size_t i) { return models[i].trust; }).mean;
  // Within a trace, the model divides the cycles among the pieces. Where the traces hold this piece in a steady
  // proportion, the samples can correct that.
  const double inside = mean_over(weights, [&](std::size_t i) { return piece.shares[i]; }).mean;
  const double by_model = std::pow(0.25 * (1 - inside), 2);
  const double by_samples = std::pow(modelled.deviation / modelled.mean, 2) +
                            1 / (piece.sampled * static_cast<double>(basis.estimate.shares.samples));
  const double pull = by_model / (by_model + by_samples);
  speed.ipc = steps.mean * std::pow(modelled.mean / piece.sampled, pull);
  speed.margin_percent = 196 * std::hypot(steps.deviation / steps.mean, std::sqrt(pull * by_samples),
                                          deviation_of_pace(trust, basis.calibration));
  speed.is_measured = trust > 0.5;
  // With fewer, the iterations that the ends of the traces cut off would show.
  constexpr double fewest_entries = 20;
  if (std::reduce(piece.entries.begin(), piece.entries.end()) < fewest_entries) return speed;
  if (const double entries = per_cycle(piece.entries).mean; entries > 0) {
    speed.instructions = steps.mean / entries;
    speed.cycles = *speed.instructions / *speed.ipc;
  }
  return speed;
}

}  // namespace

RateBasis::RateBasis(const Profile& of, const Estimator& estimator, const Estimate& whole, const Calibration& with,
                     double seconds)
    : profile{of},
      models{estimator.models()},
      estimate{whole},
      calibration{with},
      user_s{seconds},
      clock_hz{clock_of(of.evidence.traces, with.core)} {
  for (std::size_t i = 0; i < models.size(); ++i) {
    weights.push_back(whole.by_trace[i].sum());
    cycles.push_back(real_cycles(models[i], whole.by_trace[i], with));
  }
}

double measured_share(const RateBasis& basis) {
  return mean_over(basis.weights, [&](std::size_t i) { return basis.models[i].trust; }).mean;
}

double unexplained_share(const RateBasis& basis) {
  return mean_over(basis.weights, [&](std::size_t i) { return basis.models[i].unexplained; }).mean;
}

bool is_estimated_event(std::string_view name) {
  return name == "cycles" || std::ranges::count(estimated_events, name, &EventRow::name) > 0;
}

std::vector<Count> estimated_counts(const RateBasis& basis) {
  const std::vector<double>& weights = basis.weights;
  const double cycles = basis.user_s * basis.clock_hz;
  std::vector<Count> counts;
  const auto add = [&](std::string_view event, double value, double deviation, std::string formula) {
    Count& count = counts.emplace_back(Count{std::string{event}, std::round(value)});
    count.status = CountStatus::estimated;
    count.enabled_ns = count.running_ns = static_cast<u64>(basis.user_s * 1e9);
    count.formula = std::move(formula);
    count.input = count.role = event;
    count.margin = std::round(1.96 * deviation);
  };
  // The kernel tells user mode from its own by sampling too.
  const Times& times = basis.profile.times;
  const double time_deviation = 0.1 * std::sqrt(share(times.kernel_s, times.cpu_s()) / std::max(times.user_s, 0.01));
  const bool is_probed = basis.profile.summary.replays > 0 && basis.clock_hz != basis.calibration.core.clock_hz;
  add("cycles", cycles, cycles * std::hypot(is_probed ? clock_deviation : listed_clock_deviation, time_deviation),
      fmt::format("user time * {:.2f} GHz", basis.clock_hz / 1e9));

  const double covered = std::reduce(weights.begin(), weights.end());
  const double unknown = std::max(basis.estimate.shares.causes[Cause::unknown] - unexplained_share(basis), 0.0);
  if (covered < 0.05 || unknown > 0.5) return counts;
  const double trust = measured_share(basis);
  // Without a replay even the path is a guess.
  const double path_deviation = basis.profile.summary.replays > 0 ? unknown / 2 : 0.2;
  const double deviation = std::hypot(deviation_of_pace(trust, basis.calibration), path_deviation, time_deviation);
  double steps = 0;
  for (const TraceModel& model : basis.models) steps += model.steps;
  const auto per_cycle = [&](TraceEvent event) {
    return mean_over(weights, [&](std::size_t i) { return basis.models[i].events[event] / basis.cycles[i]; });
  };
  // An event that the traces happen to lack may still be this common.
  const double unseen = 1.5 * per_cycle(TraceEvent::instructions).mean / steps;
  for (const EventRow& row : estimated_events) {
    const WeightedMean rate = per_cycle(row.event);
    add(row.name, cycles * rate.mean,
        cycles * std::hypot(rate.deviation, rate.mean * std::hypot(deviation, row.deviation), unseen),
        fmt::format("cycles * the rate in the traces, whose speed was measured for {:.0f}% of the time", 100 * trust));
  }
  return counts;
}

std::vector<Speed> loop_speeds(const RateBasis& basis, CodeMap& code) {
  std::vector<LoopRange> loops;
  for (const TraceModel& model : basis.models) append(loops, model.loops);
  loops = joined_loops(std::move(loops));
  std::map<CodeAddress, std::optional<CodeAddress>> innermost;  // from each address at which that changes
  for (const LoopRange& loop : loops) {
    const auto around = innermost.upper_bound(loop.last + 1);
    innermost[loop.last + 1] = around == innermost.begin() ? std::nullopt : std::prev(around)->second;
    innermost[loop.first] = loop.first;
  }
  const auto loop_of = [&](CodeAddress address) {
    const auto after = innermost.upper_bound(address);
    return after == innermost.begin() ? std::nullopt : std::prev(after)->second;
  };
  std::vector<Speed> speeds;
  for (const Piece& piece : hot_pieces(basis, loop_of)) {
    // The last branch is on the line of the loop's statement.
    const Location& end = code.locate(std::ranges::find(loops, piece.start, &LoopRange::first)->last);
    speeds.push_back(speed_of(basis, piece, end));
    speeds.back().address = code.locate(piece.start).address;
  }
  return speeds;
}

std::vector<Speed> function_speeds(const RateBasis& basis, CodeMap& code) {
  const auto function_of = [&](CodeAddress address) {
    const CodeAddress start = code.function_of(address);
    return code.module_at(address).functions.contains(offset_of(start)) ? std::optional{start} : std::nullopt;
  };
  std::vector<Speed> speeds;
  for (const Piece& piece : hot_pieces(basis, function_of)) {
    const Location& location = code.locate(piece.start);
    speeds.push_back(speed_of(basis, piece, location));
    speeds.back().frame = location.frames.back();
  }
  return speeds;
}

}  // namespace whystall
