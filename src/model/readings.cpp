#include "model/readings.hpp"

#include <algorithm>
#include <cmath>

namespace whystall {

void Reading::add(const Reading& other) {
  count += other.count;
  enabled_ns += other.enabled_ns;
  running_ns += other.running_ns;
}

Reading Reading::after(const Reading& earlier) const {
  // While a child exits, a read can miss its part for an instant.
  const auto gain = [](u64 now, u64 then) { return now - std::min(now, then); };
  return {gain(count, earlier.count), gain(enabled_ns, earlier.enabled_ns), gain(running_ns, earlier.running_ns)};
}

void Tally::add(const Reading& reading) {
  const u64 enabled_ns = std::max(reading.enabled_ns, reading.running_ns);
  sum.add({reading.count, enabled_ns, reading.running_ns});
  if (reading.running_ns == 0) return;
  scaled_sum += static_cast<double>(reading.count) * share(enabled_ns, reading.running_ns);
  covered_ns += enabled_ns;
}

void Tally::add(const Tally& other) {
  sum.add(other.sum);
  scaled_sum += other.scaled_sum;
  covered_ns += other.covered_ns;
}

std::optional<double> Tally::scaled() const {
  if (covered_ns == 0) return std::nullopt;
  // Where it never got a counter, the others' rate is the best guess.
  return scaled_sum * share(sum.enabled_ns, covered_ns);
}

Reading on_own_cores(Reading reading, double share_of_time) {
  const double there_ns = static_cast<double>(reading.enabled_ns) * std::clamp(share_of_time, 0.0, 1.0);
  // The two clocks stop at slightly different moments of a switch.
  const double slack_ns = 0.01 * there_ns + 1e-4 * static_cast<double>(reading.enabled_ns);
  reading.enabled_ns = static_cast<double>(reading.running_ns) >= there_ns - slack_ns
                           ? reading.running_ns
                           : static_cast<u64>(std::llround(there_ns));
  return reading;
}

}  // namespace whystall
