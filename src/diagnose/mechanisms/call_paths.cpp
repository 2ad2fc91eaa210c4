#include "diagnose/mechanisms/call_paths.hpp"

#include "diagnose/mechanisms/origin.hpp"

namespace whystall {

CallPaths::CallPaths(const Profile& profile, CodeMap& code)
    : tree_{profile.calls}, code_{code}, allocator_nodes_(tree_.nodes.size()) {
  std::unordered_map<CodeAddress, bool> allocates;
  std::vector<bool> is_called(tree_.nodes.size());  // by an allocator, or as one; not merely inlined
  for (u32 node = 1; node < tree_.nodes.size(); ++node) {
    const auto [parent, address] = tree_.nodes[node];
    const auto [known, is_new] = allocates.try_emplace(address);
    if (is_new) known->second = !allocator_at(address).empty();
    allocator_nodes_[node] = allocator_nodes_[parent] == 0 && known->second ? node : allocator_nodes_[parent];
    is_called[node] = allocator_nodes_[parent] != 0 || (known->second && allocator_at(address) == name_at(address));
  }
  for (const CallTree::Stack& stack : tree_.stacks) {
    if (stack.activity == Activity::user)
      allocating_s_[code.function_of(tree_.nodes[stack.leaf].address)] +=
          is_called[stack.leaf] ? stack.seconds : -stack.seconds;
  }
}

std::string_view CallPaths::allocator_at(CodeAddress address) const {
  const auto allocates = [](std::string_view name) {
    return is_routine("allocate", name) || is_routine("free", name) || is_routine("grow", name) ||
           is_routine("collect", name);
  };
  if (allocates(name_at(address))) return name_at(address);
  const std::map<u64, CodePlace>& places = code_.module_at(address).places;
  const auto place = places.find(offset_of(address));
  if (place == places.end()) return {};
  const std::vector<Frame>& frames = place->second.frames;
  const auto inlined = std::ranges::find_if(frames.rbegin(), frames.rend(), allocates, &Frame::function);
  return inlined == frames.rend() ? std::string_view{} : inlined->function;
}

std::string_view CallPaths::name_at(CodeAddress address) const {
  const FunctionSymbol* function = code_.module_at(address).function_at(offset_of(address));
  return function != nullptr ? std::string_view{function->name} : std::string_view{};
}

bool CallPaths::is_in_allocator(CodeAddress address) const {
  const auto found = allocating_s_.find(code_.function_of(address));
  return found != allocating_s_.end() && found->second > 0;
}

CodeAddress CallPaths::own_frame(u32 node) {
  const CodeAddress innermost = tree_.nodes[node].address;
  const Location& location = code_.locate(innermost);
  if (location.is_own_source()) return innermost;
  const std::optional<CodeAddress> caller = code_.nearest_own_caller(tree_.frames_of(node));
  return caller && (location.in_system_library || code_.locate(*caller).is_own_source()) ? *caller : innermost;
}

CodeAddress CallPaths::line_to_edit(CodeAddress address) {
  if (code_.locate(address).is_own_source()) return address;
  const CodeAddress function = code_.function_of(address);
  // Clang gives no line to an instruction that it made from several.
  constexpr i64 furthest = 32;
  for (i64 away = 1; away <= furthest && code_.locate(address).frames.front().line == 0; ++away) {
    for (const CodeAddress near : {address + -away, address + away}) {
      if (code_.function_of(near) == function && code_.locate(near).is_own_source()) return near;
    }
  }
  std::map<CodeAddress, double> callers;
  for (const CallTree::Stack& stack : tree_.stacks) {
    const CodeAddress leaf = tree_.nodes[stack.leaf].address;
    if (stack.activity != Activity::user || code_.function_of(leaf) != function) continue;
    const CodeAddress own = own_frame(stack.leaf);
    callers[own == leaf && !code_.locate(own).is_own_source() ? address : own] += stack.seconds;
  }
  return callers.empty() ? address : heaviest(callers);
}

}  // namespace whystall
