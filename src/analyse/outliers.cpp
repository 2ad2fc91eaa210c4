#include <cmath>

#include "analyse/workload.hpp"
#include "base/statistics.hpp"

namespace whystall {
namespace {

constexpr double least_points = 15;
constexpr double least_deviations = 6;  // in median deviations, which is 4 standard ones

// A rank that hardly ran has shares that mean nothing.
std::vector<const Workload*> busy_ones(const std::vector<Workload>& all) {
  std::vector<double> times;
  times.reserve(all.size());
  for (const Workload& each : all) times.push_back(each.seconds.sum());
  const double least_s = all.empty() ? 0 : 0.05 * median(times);
  std::vector<const Workload*> busy;
  for (const Workload& each : all) {
    if (each.seconds.sum() > least_s) busy.push_back(&each);
  }
  return busy;
}

struct Column {
  std::vector<double> percents;
  double middle = 0;
  double deviation = 0;

  Column(const std::vector<const Workload*>& all, Cause cause) {
    for (const Workload* each : all) percents.push_back(100 * share(each->seconds[cause], each->seconds.sum()));
    middle = median(percents);
    std::vector<double> distances = percents;
    for (double& distance : distances) distance = std::abs(distance - middle);
    deviation = percents.size() > 4 ? median(std::move(distances)) : 0;
  }

  // Among a few, one of them pulls the median.
  [[nodiscard]] double usual_beside(std::size_t number) const {
    if (percents.size() > 16) return middle;
    std::vector<double> others = percents;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(number));
    return median(std::move(others));
  }
};

}  // namespace

std::vector<Job::Spread> spread_of(const std::vector<Workload>& all) {
  const std::vector<const Workload*> busy = busy_ones(all);
  std::vector<Job::Spread> spread;
  for (const Cause cause : busy.empty() ? std::span<const Cause>{} : all_causes) {
    const Column column{busy, cause};
    spread.push_back({cause, std::ranges::min(column.percents), column.middle, std::ranges::max(column.percents)});
  }
  return spread;
}

std::vector<Job::Outlier> outliers_of(const std::vector<Workload>& all) {
  const std::vector<const Workload*> busy = busy_ones(all);
  if (busy.size() < 2) return {};
  std::vector<Column> columns;
  columns.reserve(all_causes.size());
  for (const Cause cause : all_causes) columns.emplace_back(busy, cause);
  const auto excess = [&](Cause cause, std::size_t number) {
    const Column& column = columns[static_cast<std::size_t>(cause)];
    return column.percents[number] - column.usual_beside(number);
  };
  std::vector<Job::Outlier> outliers;
  for (std::size_t number = 0; number < busy.size(); ++number) {
    PerCause excesses;
    for (const Cause cause : all_causes) {
      const bool is_far = excess(cause, number) >
                          std::max(least_points, least_deviations * columns[static_cast<std::size_t>(cause)].deviation);
      // More plain work is a fault only in a rank that the others wait for.
      const bool is_fault = cause == Cause::executing ? excess(Cause::waiting, number) < -least_points
                                                      : cause != Cause::waiting && cause != Cause::unknown;
      excesses[cause] = is_far && is_fault ? excess(cause, number) : 0;
    }
    const Cause cause = excesses.largest();
    const double percent = columns[static_cast<std::size_t>(cause)].percents[number];
    if (excesses[cause] > 0) outliers.push_back({busy[number]->scope, cause, percent, percent - excesses[cause]});
  }
  std::ranges::stable_sort(outliers, std::greater{},
                           [](const Job::Outlier& each) { return each.percent - each.usual_percent; });
  return outliers;
}

}  // namespace whystall
