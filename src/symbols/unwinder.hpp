#pragma once

#include <unordered_map>
#include "symbols/address_space.hpp"
#include "symbols/frame_rules.hpp"
#include "symbols/modules.hpp"

namespace whystall {

// Finds the calls that led to a sample, from its registers and its copy of the stack. It needs no frame pointers,
// and is fast enough to run on every sample as it arrives.
class Unwinder {
 public:
  explicit Unwinder(Modules& modules) : modules_{modules} {}

  // The sampled address, then an address within each call instruction, outwards. At most `deepest_stack` in all.
  std::vector<CodeAddress> unwind(const Sample& sample, const AddressSpace& space);

 private:
  const std::optional<FrameRules>& rules_at(CodeAddress address);

  Modules& modules_;
  // Both are caches, and are emptied when they grow large.
  std::map<std::size_t, std::optional<CallFrameInfo>> tables_;  // by module
  std::unordered_map<CodeAddress, std::optional<FrameRules>> rules_;
};

}  // namespace whystall
