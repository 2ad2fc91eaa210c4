#include "estimate/breakdown.hpp"

#include <algorithm>
#include <cmath>

namespace whystall {

std::vector<Node> breakdown_of(const Estimate& estimate, u64 fewest_samples) {
  std::vector<Node> nodes;
  // Where nothing could be attributed, the causes are unmeasured, not zero.
  const bool attributed = estimate.shares[Cause::unknown] < 0.999;
  const auto add = [&](std::string_view name, int level, std::optional<std::string> parent, double amount,
                       double margin) {
    Node& node = nodes.emplace_back(Node{std::string{name}, level, std::move(parent), {}, {}});
    if (estimate.samples < fewest_samples || (!attributed && name != "unknown")) return;
    node.percent = 100 * std::clamp(amount, 0.0, 1.0);
    node.margin = 100 * margin;
  };
  const auto add_cause = [&](Cause cause, int level, std::optional<std::string> parent) {
    add(name(cause), level, std::move(parent), estimate.shares[cause], estimate.margins[cause]);
  };
  constexpr std::array backend_causes{Cause::memory, Cause::l1, Cause::arithmetic, Cause::sync};
  double backend = 0;
  double backend_margin = 0;
  for (const Cause cause : backend_causes) {
    backend += estimate.shares[cause];
    backend_margin = std::hypot(backend_margin, estimate.margins[cause]);
  }

  add_cause(Cause::fetch, 1, {});
  add_cause(Cause::branch, 1, {});
  add("backend", 1, {}, backend, backend_margin);
  for (const Cause cause : backend_causes) {
    add_cause(cause, 2, "backend");
    if (cause != Cause::memory) continue;
    for (const Level level : {Level::l2, Level::l3, Level::dram}) {
      const double amount = estimate.memory_shares[level];
      add(name(level), 3, "memory", amount,
          std::max(sampling_margin(amount, estimate.samples),
                   estimate.margins[cause] * share(amount, estimate.shares[cause])));
    }
  }
  add_cause(Cause::executing, 1, {});
  add_cause(Cause::unknown, 1, {});
  return nodes;
}

}  // namespace whystall
