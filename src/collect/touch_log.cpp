#include "collect/touch_log.hpp"

#include <utility>

#include "simulate/caches.hpp"

namespace whystall {
namespace {

constexpr double least_busy_cpus = 1.2;
constexpr int fewest_touches = 2;  // of one line by one thread in a period
constexpr std::size_t most_touches = 4096;

}  // namespace

void TouchLog::note_time(double time_s, double seconds) {
  if (const auto period = static_cast<u32>(std::max(time_s, 0.0) / touch_period_s);
      period > period_ || period + 1 < period_) {
    end_period();
    period_ = period;
  }
  cpu_s_ += seconds;
}

void TouchLog::add(Touch touch) {
  touch.period = period_;
  if (current_.size() < most_touches) current_.push_back(touch);
}

// Threads that take turns on one CPU move no line.
void TouchLog::end_period() {
  std::vector<Touch> touches = std::exchange(current_, {});
  if (std::exchange(cpu_s_, 0) < least_busy_cpus * touch_period_s) return;
  std::map<std::pair<ThreadId, u64>, int> counts;
  for (const Touch& each : touches) ++counts[{each.id, each.address / line_bytes}];
  for (const Touch& each : touches) {
    if (counts[{each.id, each.address / line_bytes}] >= fewest_touches) kept_.push_back(each);
  }
  for (Dice dice; kept_.size() > most_touches;)
    std::erase_if(kept_, [&](const Touch& /*any*/) { return dice.chance(0.25); });
}

std::vector<Touch> TouchLog::finish() {
  end_period();
  return std::move(kept_);
}

}  // namespace whystall
