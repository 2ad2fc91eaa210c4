#pragma once

#include <fmt/core.h>
#include "model/count.hpp"

namespace whystall {

inline std::string with_doubt(const std::string& metric, Doubt doubt) {
  return doubt == Doubt::out_of_range ? metric + " (unreliable)" : metric;
}

// What perf prints after a figure's value: its unit, and for a metric its name.
inline std::string title_of(const Figure& figure) {
  return figure.metric.empty() ? figure.unit
                               : fmt::format("{}  {}", figure.unit, with_doubt(figure.metric, figure.doubt));
}

}  // namespace whystall
