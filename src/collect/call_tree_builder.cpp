#include "collect/call_tree_builder.hpp"

#include <algorithm>
#include <utility>
#include "collect/sampling/waiting.hpp"

namespace whystall {

u32 CallTreeBuilder::intern(std::span<const CodeAddress> calls) {
  u32 node = 0;
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    const auto [child, is_new] = children_.try_emplace({node, *call}, static_cast<u32>(tree_.nodes.size()));
    if (is_new) tree_.nodes.push_back({node, *call});
    node = child->second;
  }
  return node;
}

void CallTreeBuilder::add(std::span<const CodeAddress> calls, const Sample& sample) {
  seconds_[{sample.activity, static_cast<std::int32_t>(sample.system_call.value_or(-1)), intern(calls)}] +=
      sample.seconds;
  if (std::max(tree_.nodes.size(), seconds_.size()) > most_nodes_) thin();
}

// Pairs up the lighter stacks of each activity. One of each pair is drawn, by weight, and gets the time of both.
// That keeps the total exact, and every function's expected time as it was.
void CallTreeBuilder::thin() {
  is_thinned_ = true;
  std::vector<std::pair<Leaf, double>> stacks{seconds_.begin(), seconds_.end()};
  std::ranges::stable_sort(stacks, {}, [](const auto& stack) { return stack.second; });
  const double heaviest_paired_s = stacks[stacks.size() * 9 / 10].second;
  std::ranges::stable_sort(stacks, {}, [](const auto& stack) { return stack.first.activity; });
  const CallTree old = std::exchange(tree_, {});
  children_.clear();
  seconds_.clear();
  for (auto next = stacks.begin(); next != stacks.end();) {
    auto [leaf, seconds] = *next++;
    if (next != stacks.end() && next->first.activity == leaf.activity && next->second <= heaviest_paired_s) {
      seconds += next->second;
      if (dice_.chance(share(next->second, seconds))) leaf = next->first;
      ++next;
    }
    leaf.node = intern(old.frames_of(leaf.node));
    seconds_[leaf] = seconds;
  }
}

CallTree CallTreeBuilder::tree() const {
  CallTree tree = tree_;
  tree.stacks.reserve(seconds_.size());
  for (const auto& [leaf, seconds] : seconds_)
    tree.stacks.push_back(
        {leaf.node, leaf.activity, leaf.system_call < 0 ? "" : system_call_name(leaf.system_call), seconds});
  return tree;
}

}  // namespace whystall
