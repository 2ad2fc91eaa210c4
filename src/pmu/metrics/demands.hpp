#pragma once

#include "pmu/metrics/grouping.hpp"
#include "pmu/metrics/model.hpp"

namespace whystall {

bool is_on_core(const ResolvedEvent& event);
// For each of the model's events. Those of other PMUs ask for nothing that is ever short.
std::vector<Demand> demands_of(Sources& sources, Model& model);
// What such a core usually has free. A guest may have less, which only trying shows.
Capacity usual_capacity(Sources& sources, const Model& model);

}  // namespace whystall
