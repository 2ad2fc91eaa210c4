#include "analyse/workload.hpp"

#include <algorithm>
#include <cmath>
#include "analyse/shares.hpp"

namespace whystall {

void Workload::add(const Workload& other) {
  seconds.add(other.seconds, 1);
  variances.add(other.variances, 1);
  memory_s.add(other.memory_s, 1);
  model_margins_s.add(other.model_margins_s, 1);
  samples += other.samples;
}

Workload workload_of(const Result& result, std::string scope) {
  Workload work{std::move(scope), cpu_seconds_by_cause(result.breakdown, result.time)};
  work.samples = result.sampling.samples;
  work.model_margins_s.add(model_margins(result.breakdown), result.time.user_s);
  const PerCause margins = cause_margins(result.breakdown);
  for (const Cause cause : all_causes) work.variances[cause] = std::pow(margins[cause] * result.time.user_s, 2);
  for (const Level level : {Level::l2, Level::l3, Level::dram}) {
    const auto node = std::ranges::find(result.breakdown, name(level), &Node::name);
    if (node != result.breakdown.end())
      work.memory_s[level] = std::clamp(node->percent.value_or(0), 0.0, 100.0) / 100 * result.time.user_s;
  }
  return work;
}

Times times_of(const Workload& work) {
  const double kernel_s = work.seconds[Cause::kernel];
  const double spinning_s = work.seconds[Cause::waiting];
  return {.elapsed_s = work.seconds.sum(),
          .user_s = std::max(work.seconds.sum() - kernel_s - spinning_s, 0.0),
          .kernel_s = kernel_s,
          .waiting_s = spinning_s,
          .spinning_s = spinning_s};
}

Shares shares_of(const Workload& work) {
  const double user_s = times_of(work).user_s;
  Shares shares;
  shares.samples = std::max<u64>(work.samples, user_s > 0 ? 1 : 0);  // a result from counters has none
  shares.causes.add(work.seconds, share(1, user_s));
  shares.causes[Cause::kernel] = shares.causes[Cause::waiting] = 0;
  shares.model_margins.add(work.model_margins_s, share(1, user_s));
  shares.memory.add(work.memory_s, share(1, user_s));
  for (const Cause cause : all_causes) shares.margins[cause] = share(std::sqrt(work.variances[cause]), user_s);
  return shares;
}

}  // namespace whystall
