// The metrics of one type of core, from the catalogs and the recipes.
#pragma once

#include "model/result.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

struct MetricSource {
  std::string kind;
  std::vector<Entry> metrics;  // a tree's nodes come in its order, each with its parent and level
  bool has_tree = false;
};

// The best first.
std::vector<MetricSource> metric_sources(Sources& sources, std::size_t core);
// The formula that stands in for one of top-down's own counters, by its code, where the kernel offers none.
std::string stand_in_formula(const Recipe& recipe, u64 code);
// The events that show where a node's time goes, the best first.
std::vector<std::string> locating_events(const Recipe& recipe, const Entry& node);
std::optional<Cause> cause_of_node(std::string_view name);
// A node with no value yet, if data/nodes.txt says where it belongs, and the percent above which it is flagged.
std::optional<std::pair<Node, double>> known_node(std::string_view name);

}  // namespace whystall
