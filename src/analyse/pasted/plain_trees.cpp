#include "analyse/pasted/plain_trees.hpp"

#include <fmt/core.h>

#include "analyse/pasted/names.hpp"
#include "pmu/metrics/definitions.hpp"

namespace whystall {
namespace {

using Percents = std::vector<std::pair<std::string, double>>;

void add_under(const std::vector<Node>& all, const Node* parent, std::vector<Node>& tree) {
  for (const Node& node : all) {
    if (node.parent.value_or("") != (parent != nullptr ? node_key(parent->name) : "")) continue;
    tree.push_back(node);
    if (parent != nullptr) tree.back().parent = parent->name;
    add_under(all, &node, tree);
  }
}

// A node whose parent is missing is left out.
std::vector<Node> tree_from(const Percents& percents, std::string_view unit) {
  std::vector<Node> all;
  for (const auto& [name, percent] : percents) {
    auto known = known_node(node_key(name));
    if (!known || std::ranges::count(all, node_key(name), [](const Node& node) { return node_key(node.name); }) > 0)
      continue;
    Node& node = all.emplace_back(std::move(known->first));
    node.name = name;
    node.percent = percent;
    node.unit = unit;
    node.coverage_percent = 100;
    node.is_flagged = percent > known->second;
    node.is_asked_for = node.level <= 3;
    if (percent < -3 || percent > 105) node.doubt = Doubt::out_of_range;
  }
  std::ranges::stable_sort(all, {},
                           [](const Node& node) { return cause_of_node(node_key(node.name)).value_or(Cause::fetch); });
  std::vector<Node> tree;
  add_under(all, nullptr, tree);
  return tree;
}

std::optional<double> count_called(std::span<const Count> rows, std::string_view name) {
  for (const Count& row : rows) {
    if (row.is_suspect || !row.value || !contains(lower(row.event), name)) continue;
    const std::string spelling = lower(read_printed_name(row.event).spelling);
    if (spelling == name || spelling.ends_with(fmt::format("/{}/", name))) return row.value;
  }
  return std::nullopt;
}

// Sandy Bridge to Cascade Lake, and the older Atoms.
Percents from_total_slots(std::span<const Count> rows) {
  const auto count = [&](const char* name) { return count_called(rows, name); };
  const auto total = count("topdown-total-slots");
  const auto issued = count("topdown-slots-issued");
  const auto retired = count("topdown-slots-retired");
  const auto fetch = count("topdown-fetch-bubbles");
  if (!(total > 0.0) || !issued || !retired || !fetch) return {};
  const double wasted = *issued - *retired + count("topdown-recovery-bubbles").value_or(0);
  return {{"Frontend_Bound", 100 * *fetch / *total},
          {"Bad_Speculation", 100 * wasted / *total},
          {"Backend_Bound", 100 * (1 - (*fetch + wasted + *retired) / *total)},
          {"Retiring", 100 * *retired / *total}};
}

// -M TopdownL2 leaves level 1 out. Each of its nodes is the sum of two.
void add_missing_roots(Percents& percents) {
  std::map<std::string, std::vector<double>> children;
  for (const auto& [name, percent] : percents) {
    const auto known = known_node(node_key(name));
    if (known && known->first.level == 2) children[known->first.parent.value_or("")].push_back(percent);
  }
  for (const auto& [name, percent] : percents) children.erase(node_key(name));
  for (const auto& [parent, pair] : children) {
    if (pair.size() == 2) percents.emplace_back(parent, pair[0] + pair[1]);
  }
}

}  // namespace

std::string node_key(std::string_view name) {
  std::string key = replace_all(lower(name), " ", "_");
  if (key.starts_with("tma_")) key.erase(0, 4);
  if (key.ends_with("_smt")) key.resize(key.size() - 4);
  if (key == "wasted") return "bad_speculation";
  return key == "branch_mispredict" ? key + 's' : key;
}

std::vector<Node> slots_tree(std::span<const Count> rows) {
  struct Share {
    const char *event, *node, *inner_event, *inner, *rest;
  };
  constexpr std::array<Share, 4> shares{
      {{"topdown-fe-bound", "Frontend_Bound", "topdown-fetch-lat", "Fetch_Latency", "Fetch_Bandwidth"},
       {"topdown-bad-spec", "Bad_Speculation", "topdown-br-mispredict", "Branch_Mispredicts", "Machine_Clears"},
       {"topdown-be-bound", "Backend_Bound", "topdown-mem-bound", "Memory_Bound", "Core_Bound"},
       {"topdown-retiring", "Retiring", "topdown-heavy-ops", "Heavy_Operations", "Light_Operations"}}};
  Percents percents;
  double whole = 0;
  for (const Share& each : shares) {
    const std::optional<double> slots = count_called(rows, each.event);
    if (!slots) return tree_from(from_total_slots(rows), "% Slots");
    whole += *slots;
    percents.emplace_back(each.node, *slots);
    if (const std::optional<double> inner = count_called(rows, each.inner_event))
      append(percents, {{each.inner, *inner}, {each.rest, std::max(*slots - *inner, 0.0)}});
  }
  for (auto& [name, amount] : percents) amount = 100 * share(amount, whole);
  return whole > 0 ? tree_from(percents, "% Slots") : std::vector<Node>{};
}

std::vector<Node> stall_tree(std::span<const Count> rows) {
  constexpr std::string_view lead = "stalled-cycles-";
  const auto is_usable = [](const Count& row) { return row.value && !row.is_suspect; };
  const auto cycles = std::ranges::find_if(
      rows, [&](const Count& row) { return row.role == "cycles" && is_usable(row) && row.value > 0.0; });
  Percents percents;
  for (const Count& row : cycles == rows.end() ? std::span<const Count>{} : rows) {
    if (row.role.starts_with(lead) && is_usable(row))
      percents.emplace_back(replace_all(row.role.substr(lead.size()), "-", "_") + "_stalled_cycles",
                            100 * *row.value / *cycles->value);
  }
  std::vector<Node> tree = tree_from(percents, "% Clocks");
  // Stalls for memory are worth having even without all the backend's.
  const auto memory = std::ranges::find(percents, "memory_stalled_cycles", &Percents::value_type::first);
  if (memory == percents.end() || std::ranges::count(tree, memory->first, &Node::name) > 0) return tree;
  percents.emplace_back("backend_stalled_cycles", 0);
  tree = tree_from(percents, "% Clocks");
  std::erase_if(tree, [](const Node& node) { return node.name == "backend_stalled_cycles"; });
  for (Node& node : tree) {
    if (node.level > 1 && --node.level == 1) node.parent.reset();
  }
  return tree;
}

std::vector<Node> printed_tree(std::span<const PrintedMetric> metrics, std::string_view pmu) {
  std::map<std::string_view, std::pair<double, double>> sums;
  for (const PrintedMetric& metric : metrics) {
    if (!metric.value || (metric.pmu != pmu && !metric.pmu.empty())) continue;
    auto& [sum, count] = sums[metric.name];
    sum += *metric.value * (metric.is_percent ? 1 : 100);
    ++count;
  }
  Percents percents;
  for (const auto& [name, sum] : sums) percents.emplace_back(replace_all(name, " ", "_"), sum.first / sum.second);
  add_missing_roots(percents);
  return tree_from(percents, "% Slots");
}

bool has_all_roots(const std::vector<Node>& tree) {
  const auto has = [&](std::string_view key) {
    return std::ranges::any_of(tree, [&](const Node& node) { return node.percent && node_key(node.name) == key; });
  };
  return (has("frontend_stalled_cycles") && has("backend_stalled_cycles")) ||
         (has("frontend_bound") && has("bad_speculation") && has("backend_bound") && has("retiring"));
}

}  // namespace whystall
