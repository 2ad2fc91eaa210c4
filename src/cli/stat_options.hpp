#pragma once

#include "cli/options.hpp"
#include "export/perf_stat.hpp"
#include "pmu/counting/method.hpp"
#include "pmu/counting/metric_plan.hpp"

namespace whystall {

struct StatRequest {
  std::vector<std::string> command;
  StatChoice choice;
  MetricChoice metrics;
  CountingOptions options;
  StatStyle style;
  int runs = 1;  // 0 for ever
  bool estimates = false;
};

Usage stat_usage();
// Its mistakes are noted in `given`.
StatRequest stat_request(Given& given);

}  // namespace whystall
