#pragma once

#include "model/monitor.hpp"

namespace whystall {

// In Prometheus's text format.
std::string prometheus_text(const MonitorSnapshot& snapshot);
// On one line.
std::string snapshot_json(const MonitorSnapshot& snapshot);

}  // namespace whystall
