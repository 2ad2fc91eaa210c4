#include "replay/odometers.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/statistics.hpp"

namespace whystall {
namespace {

constexpr std::size_t fewest_moves = 8;
constexpr double most_roughness = 0.12;
constexpr std::size_t most_odometers = 8;
// With more, 32 bits could wrap around between two readings.
constexpr double most_per_step = 32;

struct Move {
  double step = 0;
  double distance = 0;  // from the value at the start
};

// Its moves so far, for as long as they all go one way.
struct Series {
  u64 start = 0;
  std::vector<Move> moves{};
  bool has_turned = false;

  void add(std::size_t step, i64 distance) {
    const double last = moves.empty() ? 0 : moves.back().distance;
    const auto now = static_cast<double>(distance);
    has_turned = has_turned || (now - last) * last < 0;
    if (!has_turned && now != last) moves.push_back({static_cast<double>(step), now});
  }
};

std::optional<Odometer> odometer_of(u64 place, const Series& series, std::size_t steps) {
  if (series.has_turned || series.moves.size() < fewest_moves) return std::nullopt;
  const Move first = series.moves.front();
  const Move last = series.moves.back();
  if (last.step - first.step < 0.75 * static_cast<double>(steps)) return std::nullopt;
  Odometer odometer{place, (last.distance - first.distance) / (last.step - first.step)};
  for (const Move& move : series.moves) {
    const double off = move.distance - first.distance - odometer.per_step * (move.step - first.step);
    odometer.roughness = std::max(odometer.roughness, std::abs(off / (last.distance - first.distance)));
  }
  const bool may_wrap = series.start >> 32 == 0 && std::abs(odometer.per_step) > most_per_step;
  return odometer.roughness <= most_roughness && !may_wrap ? std::optional{odometer} : std::nullopt;
}

std::vector<Odometer> smoothest(std::vector<Odometer> odometers) {
  std::ranges::sort(odometers, {}, [](const Odometer& each) { return std::pair{each.roughness, each.place}; });
  odometers.resize(std::min(odometers.size(), most_odometers));
  return odometers;
}

}  // namespace

std::vector<Odometer> register_odometers(std::span<const Checkpoint> checkpoints) {
  std::vector<Odometer> found;
  for (std::size_t id = 0; !checkpoints.empty() && id < Registers{}.general.size(); ++id) {
    Series series{checkpoints.front().registers.general.at(id)};
    for (const Checkpoint& each : checkpoints)
      series.add(each.step, static_cast<i64>(each.registers.general.at(id) - series.start));
    if (const std::optional<Odometer> odometer = odometer_of(id, series, checkpoints.back().step))
      found.push_back(*odometer);
  }
  return smoothest(std::move(found));
}

std::vector<Odometer> variable_odometers(std::span<const WordChange> changes, std::size_t steps) {
  if (changes.size() == ShadowMemory::max_changes) steps = changes.back().step;
  // Most words change once or twice, and following those would take longer than the replay did.
  std::vector<u16> counts(1U << 16);
  const auto count_of = [&](const WordChange& change) -> u16& { return counts[static_cast<u16>(change.address / 8)]; };
  for (const WordChange& change : changes) count_of(change) = std::min<u16>(count_of(change) + 1, fewest_moves);
  std::unordered_map<u64, Series> variables;
  for (const WordChange& change : changes) {
    for (unsigned half = 0; half < 2 && count_of(change) == fewest_moves; ++half) {
      const auto before = static_cast<u32>(change.before >> 32 * half);
      const auto after = static_cast<u32>(change.after >> 32 * half);
      if (before == after) continue;
      Series& series = variables.try_emplace(change.address + u64{4} * half, Series{before}).first->second;
      series.add(change.step, sign_extend(after - series.start, 32));
    }
  }
  std::vector<Odometer> found;
  for (const auto& [address, series] : variables) {
    if (const std::optional<Odometer> odometer = odometer_of(address, series, steps)) found.push_back(*odometer);
  }
  return smoothest(std::move(found));
}

std::optional<double> agreed_rate(const std::vector<Leg>& legs, double factor) {
  constexpr std::size_t fewest_legs = 5;
  constexpr double fastest_steps_per_s = 60e9;  // ten a cycle at 6 GHz
  if (legs.size() < fewest_legs) return std::nullopt;
  std::vector<double> rates;
  rates.reserve(legs.size());
  for (const Leg& leg : legs) rates.push_back(share(leg.steps, leg.seconds));
  const double typical = median(rates);
  // In the other legs the loop started again, or the thread was elsewhere for a while.
  Leg sum;
  std::size_t agreeing = 0;
  for (std::size_t i = 0; i < legs.size(); ++i) {
    if (rates[i] <= typical / factor || rates[i] > typical * factor) continue;
    sum = {sum.steps + legs[i].steps, sum.seconds + legs[i].seconds};
    ++agreeing;
  }
  if (share(agreeing, legs.size()) < 0.65 || typical > fastest_steps_per_s) return std::nullopt;
  return sum.steps / sum.seconds;
}

std::optional<double> rate_between(const std::vector<Leg>& short_legs, const std::vector<Leg>& long_legs) {
  constexpr double agreement = 1.3;
  const std::optional<double> of_short = agreed_rate(short_legs, agreement);
  const std::optional<double> of_long = agreed_rate(long_legs, agreement);
  if (!of_short || !of_long) return std::nullopt;
  const double short_s = short_legs.front().seconds;
  const double long_s = long_legs.front().seconds;
  const double rate = (*of_long * long_s - *of_short * short_s) / (long_s - short_s);
  const double ticks_share = 1 - *of_short / rate;
  return rate > 0 && ticks_share > -0.05 && ticks_share < 0.7 ? std::optional{rate} : std::nullopt;
}

}  // namespace whystall
