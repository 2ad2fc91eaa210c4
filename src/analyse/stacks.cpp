#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include "analyse/details.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

constexpr std::size_t most_frames = 40'000;  // in all stacks together, since each is written out in full
constexpr std::size_t longest_name = 100;

// The call tree again, by the names of functions instead of by addresses. Parents come before their children.
class NameTree {
 public:
  struct Node {
    std::size_t parent = 0;
    const std::string* name = nullptr;
    std::size_t depth = 0;
    double total_s = 0;
  };

  NameTree(const CallTree& calls, CodeMap& code) : of_call(calls.nodes.size()) {
    for (std::size_t number = 1; number < calls.nodes.size(); ++number) {
      const Location& location = code.locate(calls.nodes[number].address);
      std::size_t node = of_call[calls.nodes[number].parent];
      // What a system library has inlined would only add rows.
      const auto innermost = location.in_system_library ? location.frames.rbegin() + 1 : location.frames.rend();
      for (auto frame = location.frames.rbegin(); frame != innermost; ++frame) {
        const bool is_named = !frame->function.empty();
        const std::string* name = &*names_
                                        .insert(is_named ? shorten(frame->function, longest_name)
                                                         : fmt::format("[{}]", file_name(location.module)))
                                        .first;
        if (is_named || nodes[node].name != name) node = child(node, name);
      }
      of_call[number] = node;
    }
  }

  std::vector<Node> nodes{Node{}};
  std::vector<std::size_t> of_call;  // for each node of the call tree

 private:
  std::size_t child(std::size_t parent, const std::string* name) {
    const auto [known, is_new] = children_.try_emplace({parent, name}, nodes.size());
    if (is_new) nodes.push_back({parent, name, nodes[parent].depth + 1});
    return known->second;
  }

  std::set<std::string> names_;
  std::map<std::pair<std::size_t, const std::string*>, std::size_t> children_;
};

struct StackEnd {
  std::size_t node = 0;
  Cause cause = Cause::unknown;
  bool is_cut = false;  // it stands for smaller stacks that go on from the node

  auto operator<=>(const StackEnd&) const = default;
};

using StackSeconds = std::map<StackEnd, double>;

// Tiny shares of a cause would multiply the stacks, and be too narrow to see.
PerCause main_causes(PerCause causes) {
  const double least = 0.04 * causes.sum();
  for (double& amount : causes.values) amount = amount < least ? 0 : amount;
  if (causes.sum() == 0) causes[Cause::unknown] = 1;
  return causes;
}

// Cuts off the subtrees with the least time until the rest fits. They keep their time and their callers.
StackSeconds within_limit(const StackSeconds& all, const NameTree& tree) {
  StackSeconds kept = all;
  for (int round = 28; round > 0; --round) {
    const double least_s = tree.nodes[0].total_s / std::pow(1.5, round);
    std::size_t frames = 0;
    for (const auto& [end, seconds] : kept) frames += tree.nodes[end.node].depth + 1;
    if (frames <= most_frames) break;
    for (const auto& [whole, seconds] : std::exchange(kept, {})) {
      StackEnd end = whole;
      while (end.node != 0 && tree.nodes[end.node].total_s < least_s)
        end = {tree.nodes[end.node].parent, end.cause, true};
      kept[end] += seconds;
    }
  }
  return kept;
}

}  // namespace

std::vector<Stack> stacks_of(const Profile& profile, CodeMap& code, const Estimate& estimate, const Times& times) {
  std::map<CodeAddress, PerCause> functions;
  for (const auto& [blame, charge] : estimate.charges)
    functions[code.function_of(blame.address)][blame.cause] += charge.share;

  NameTree tree{profile.calls, code};
  StackSeconds all;
  for (const CallTree::Stack& stack : profile.calls.stacks) {
    const Cause kind = cause_of(stack.activity);
    const double seconds =
        seconds_with_stacks(profile, times, kind) * share(stack.seconds, seconds_of(profile.seconds, kind));
    PerCause causes;
    causes[kind] = 1;
    if (stack.activity == Activity::user)
      causes = main_causes(functions[code.function_of(profile.calls.nodes[stack.leaf].address)]);
    const std::size_t node = tree.of_call[stack.leaf];
    tree.nodes[node].total_s += seconds;
    for (const Cause cause : all_causes) {
      if (seconds * causes[cause] > 0) all[{node, cause}] += seconds * causes[cause] / causes.sum();
    }
  }
  for (std::size_t node = tree.nodes.size() - 1; node > 0; --node)
    tree.nodes[tree.nodes[node].parent].total_s += tree.nodes[node].total_s;

  std::vector<Stack> stacks;
  for (const auto& [end, seconds] : within_limit(all, tree)) {
    Stack& stack = stacks.emplace_back(Stack{{}, end.cause, seconds});
    if (end.is_cut) stack.frames.emplace_back("[smaller stacks]");
    for (std::size_t node = end.node; node != 0; node = tree.nodes[node].parent)
      stack.frames.push_back(*tree.nodes[node].name);
    std::ranges::reverse(stack.frames);
  }
  std::ranges::stable_sort(stacks, std::greater{}, &Stack::seconds);
  return stacks;
}

}  // namespace whystall
