#include "collect/sampling/pace_meter.hpp"

#include <algorithm>
#include <thread>

#include "base/clock.hpp"
#include "base/statistics.hpp"
#include "collect/sampling/bursts.hpp"
#include "machine/core_probe.hpp"

namespace whystall {
namespace {

// Each reading takes a cache line away from the thread, which costs it about 0.1 microseconds.
constexpr double close_gap_s = 16e-6;
constexpr std::size_t close_readings = 40;
constexpr std::chrono::microseconds distant_gap{350};
constexpr std::size_t distant_readings = 9;
constexpr std::size_t most_variables = 4;
constexpr double short_tick_s = 43e-6;
constexpr double long_tick_s = 113e-6;
constexpr std::size_t ticks_in_series = 9;
constexpr std::size_t most_legs = 64;
constexpr std::size_t most_followed = 64;

struct Reading {
  double time_s = 0;
  u32 value = 0;
};

// From each reading that shows a new value to the next such.
std::vector<Leg> legs_of(const std::vector<Reading>& series, const Odometer& odometer) {
  std::vector<Leg> legs;
  const Reading* moved = nullptr;
  for (std::size_t i = 1; i < series.size(); ++i) {
    const Reading& now = series[i];
    if (now.value == series[i - 1].value) continue;
    if (moved != nullptr)
      legs.push_back({static_cast<double>(sign_extend(now.value - moved->value, 32)) / odometer.per_step,
                      now.time_s - moved->time_s});
    moved = &now;
  }
  return legs;
}

Leg leg_of(const Odometer& odometer, const Registers& before, const Registers& after, double seconds) {
  const auto id = static_cast<std::size_t>(odometer.place);
  return {static_cast<double>(static_cast<i64>(after.general.at(id) - before.general.at(id))) / odometer.per_step,
          seconds};
}

std::vector<Leg> legs_of(const std::vector<Registers>& ticks, const Odometer& odometer, double period_s) {
  std::vector<Leg> legs;
  for (std::size_t i = 1; i < ticks.size(); ++i) legs.push_back(leg_of(odometer, ticks[i - 1], ticks[i], period_s));
  return legs;
}

// The median of the rates that the variables give, or 0.
double read_variables(std::span<const Odometer> variables, const ReadMemory& memory, std::size_t readings, auto wait) {
  std::vector<std::vector<Reading>> series(variables.size());
  const double start_s = now_s();
  for (std::size_t round = 0; round < readings; ++round) {
    if (round > 0) wait();
    for (std::size_t i = 0; i < series.size(); ++i) {
      std::array<u8, sizeof(u32)> bytes{};
      if (memory(variables[i].place, bytes) == bytes.size()) series[i].push_back({now_s(), load<u32>(bytes.data())});
    }
  }
  const double watched_s = now_s() - start_s;
  std::vector<double> rates;
  for (std::size_t i = 0; i < series.size(); ++i) {
    const std::vector<Leg> legs = legs_of(series[i], variables[i]);
    double moving_s = 0;
    for (const Leg& leg : legs) moving_s += leg.seconds;
    const std::optional<double> rate = agreed_rate(legs, 3);
    if (rate && moving_s > watched_s / 2) rates.push_back(*rate);
  }
  return rates.empty() ? 0 : median(rates);
}

}  // namespace

double watch_variables(std::span<const Odometer> variables, const ReadMemory& memory) {
  if (variables.empty()) return 0;
  variables = variables.first(std::min(variables.size(), most_variables));
  // Close readings catch a variable whose loop soon starts again. They are uneven, or it could do so in step with them.
  Dice dice;
  const double close = read_variables(variables, memory, close_readings, [&] {
    for (const double end_s = now_s() + close_gap_s * (0.4 + 1.2 * dice.fraction()); now_s() < end_s;) relax_core();
  });
  if (close == 0) return 0;
  // But they keep us busy, which slows the thread if we are its SMT sibling. Between distant ones we sleep.
  const double distant = read_variables(variables, memory, distant_readings, [&] {
    std::this_thread::sleep_for(distant_gap * (0.7 + 0.6 * dice.fraction()));
  });
  return distant > 0.7 * close && distant < 2.2 * close ? distant : close;
}

double watch_registers(ThreadId id, std::vector<Odometer>& registers) {
  if (registers.empty()) return 0;
  const std::vector<Registers> short_ticks = take_ticks(id, short_tick_s, ticks_in_series);
  std::erase_if(registers,
                [&](const Odometer& each) { return !agreed_rate(legs_of(short_ticks, each, short_tick_s), 2); });
  if (registers.empty()) return 0;
  const std::vector<Registers> long_ticks = take_ticks(id, long_tick_s, ticks_in_series);
  std::vector<double> rates;
  std::erase_if(registers, [&](const Odometer& each) {
    const std::optional<double> rate =
        rate_between(legs_of(short_ticks, each, short_tick_s), legs_of(long_ticks, each, long_tick_s));
    if (rate) rates.push_back(*rate);
    return !rate;
  });
  return rates.empty() ? 0 : median(rates);
}

void PaceMeter::follow(const Trace& trace, std::vector<Odometer> registers) {
  followed_.erase(trace.id);
  if (registers.empty()) return;
  if (followed_.size() == most_followed)
    followed_.erase(std::ranges::min_element(followed_, {}, [](const auto& each) { return each.second.since_ns; }));
  std::vector<std::vector<Leg>> legs(registers.size());
  Followed& followed =
      followed_[trace.id] = {trace.time_s, now_ns(), trace.pace.by_register, std::move(registers), std::move(legs)};
  for (const Site& site : trace.sites) followed.code.insert(site.address);
}

void PaceMeter::note(const Sample& sample, CodeAddress address) {
  const auto found = followed_.find(sample.id);
  if (found == followed_.end() || sample.time_ns < found->second.since_ns || sample.seconds == 0) return;
  Followed& followed = found->second;
  const std::optional<Registers> before =
      std::exchange(followed.last, followed.code.contains(address) ? std::optional{sample.registers} : std::nullopt);
  if (!before || !followed.last) return;
  std::vector<double> rates;
  for (std::size_t i = 0; i < followed.legs.size(); ++i) {
    followed.legs[i].push_back(leg_of(followed.registers[i], *before, sample.registers, sample.seconds));
    // Without quick ticks the samples are ptrace's, which are uneven, so no loop can be in step with them.
    const double rate = agreed_rate(followed.legs[i], followed.expected > 0 ? 2 : 1.3).value_or(0);
    if (rate > followed.expected / 2) rates.push_back(rate);
  }
  for (Trace& trace : traces_) {
    if (trace.id == sample.id && trace.time_s == followed.time_s)
      trace.pace.by_register = rates.empty() ? followed.expected : median(rates);
  }
  if (followed.legs[0].size() == most_legs) followed_.erase(found);
}

}  // namespace whystall
