#include "symbols/unwinder.hpp"

#include <algorithm>
#include "model/profile.hpp"

namespace whystall {

const std::optional<FrameRules>& Unwinder::rules_at(CodeAddress address) {
  if (rules_.size() > 30'000) rules_.clear();
  const auto [known, is_new] = rules_.try_emplace(address);
  if (!is_new) return known->second;
  if (tables_.size() > 128) tables_.clear();
  const auto [table, is_new_module] = tables_.try_emplace(module_of(address));
  if (is_new_module) {
    modules_.open(module_of(address));
    const Descriptor& descriptor = modules_.at(module_of(address)).file;
    if (std::optional<ElfFile> file = descriptor ? ElfFile::open_unmapped(descriptor) : std::nullopt)
      table->second.emplace(std::move(*file));
  }
  if (table->second) known->second = table->second->rules_at(offset_of(address));
  return known->second;
}

std::vector<CodeAddress> Unwinder::unwind(const Sample& sample, const AddressSpace& space) {
  const StackCopy copy{sample.registers.general[native_stack_pointer], sample.stack};
  std::vector<CodeAddress> calls;
  u64 last_ip = 0;
  std::optional<FrameState> frame = innermost_frame(sample.registers, sample.all_registers);
  while (frame && calls.size() < deepest_stack) {
    // A return address may already belong to the next line, or the next function.
    const CodeAddress address = space.locate(frame->ip - (calls.empty() ? 0 : 1));
    if (module_of(address) == 0 && !calls.empty()) break;
    calls.push_back(address);
    last_ip = frame->ip;
    const std::optional<FrameRules>& rules = rules_at(address);
    frame = rules ? caller_by_rules(*frame, *rules, copy) : caller_by_frame_pointer(*frame, copy);
  }
  // Past the end of the copy there is only the kernel's chain of frame pointers. That is wrong for code built without
  // them, so it is used only if it passes through the last call that was found.
  const auto known = calls.size() > 1 ? std::ranges::find(sample.calls, last_ip) : sample.calls.end();
  for (auto next = known; next != sample.calls.end() && ++next != sample.calls.end() && calls.size() < deepest_stack;) {
    const CodeAddress address = space.locate(*next - 1);
    if (module_of(address) == 0) break;
    calls.push_back(address);
  }
  return calls;
}

}  // namespace whystall
