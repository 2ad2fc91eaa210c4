#pragma once

#include "cli/options.hpp"
#include "counting/metric_plan.hpp"
#include "formats/perf_stat.hpp"
#include "measure/stat_session.hpp"

namespace whystall {

struct StatRequest {
  std::vector<std::string> command;
  StatChoice choice;
  MetricChoice metrics;
  StatOptions options;
  StatStyle style;
  int runs = 1;  // 0 for ever
  bool estimates = false;
  std::vector<Finding> notes;  // on the metrics
};

Usage stat_usage();
// Its mistakes are noted in `given`.
StatRequest stat_request(Given& given);

}  // namespace whystall
