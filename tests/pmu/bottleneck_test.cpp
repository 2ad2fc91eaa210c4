#include <gmock/gmock.h>

#include "pmu/metrics/bottleneck.hpp"

namespace whystall {
namespace {

struct NodeRow {
  const char* name;
  const char* parent;
  double percent;
  bool is_flagged;
  double margin = 0;
  Doubt doubt = Doubt::none;
};

std::string bottleneck_in(const std::vector<NodeRow>& rows) {
  std::vector<Node> tree;
  for (const NodeRow& row : rows) {
    Node& node = tree.emplace_back(Node{row.name, 1, {}, row.percent, row.margin});
    node.is_flagged = row.is_flagged;
    node.doubt = row.doubt;
    if (row.parent == nullptr) continue;
    node.parent = row.parent;
    node.level = std::ranges::find(tree, row.parent, &Node::name)->level + 1;
  }
  const Bottleneck found = find_bottleneck(tree);
  return (found.node ? tree[*found.node].name : "none") +
         (found.tie ? ", then " + tree[found.tie->first].name + " or " + tree[found.tie->second].name : "");
}

TEST(FindBottleneck, FollowsTheFlaggedNodeThatStandsClear) {
  const NodeRow backend{"Backend_Bound", nullptr, 60, true};
  const NodeRow memory{"Memory_Bound", "Backend_Bound", 40, true, 5};
  const std::vector<std::pair<std::vector<NodeRow>, std::string>> cases{
      {{backend, memory, {"DRAM_Bound", "Memory_Bound", 30, true}, {"Core_Bound", "Backend_Bound", 20, true}},
       "DRAM_Bound"},
      {{backend, memory, {"DRAM_Bound", "Memory_Bound", 3, false}}, "Memory_Bound"},
      {{backend, memory, {"Core_Bound", "Backend_Bound", 36, true}}, "Backend_Bound, then Memory_Bound or Core_Bound"},
      {{backend, memory, {"Core_Bound", "Backend_Bound", 150, true, 0, Doubt::out_of_range}}, "Memory_Bound"},
      {{backend, {"Frontend_Bound", nullptr, 40, true, 0, Doubt::little_coverage}}, "none"},
      {{{"Retiring", nullptr, 80, false}, {"Backend_Bound", nullptr, 15, false}}, "Retiring"},
      {{{"Retiring", nullptr, 60, false}, {"Backend_Bound", nullptr, 35, true}}, "Backend_Bound"},
      {{{"Retiring", nullptr, 30, true}, {"Frontend_Bound", nullptr, 25, true}, {"Backend_Bound", nullptr, 45, false}},
       "Frontend_Bound"},
      {{}, "none"}};
  for (const auto& [rows, expected] : cases) EXPECT_EQ(bottleneck_in(rows), expected);
}

}  // namespace
}  // namespace whystall
