#pragma once

#include "symbols/data/module_data.hpp"
#include "symbols/modules.hpp"
#include "symbols/perf_map.hpp"

namespace whystall {

// The names, lines and source text of one module, from its ELF and DWARF or from a JIT compiler's perf map.
class ModuleNames {
 public:
  explicit ModuleNames(const Module& module);
  ModuleNames(const ModuleNames&) = delete;
  ModuleNames& operator=(const ModuleNames&) = delete;

  // Why it has no names, if it should have some.
  [[nodiscard]] const std::optional<Problem>& problem() const { return problem_; }
  [[nodiscard]] std::optional<Problem> debug_problem() const { return debug_ ? debug_->problem() : std::nullopt; }
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  // The symbol that holds an offset. Its `address` is an offset too.
  [[nodiscard]] std::optional<Symbol> function_at(u64 offset) const;
  // The innermost inlined function first. Slow the first time for each compilation unit.
  std::vector<Frame> frames_at(u64 offset);
  std::string producer_at(u64 offset);
  // Null unless it is an ELF file.
  ModuleData* data();
  // Empty unless the file is on disk and no newer than the module: after an edit, its lines may have moved.
  [[nodiscard]] std::string source_text(const std::string& file) const;

 private:
  std::time_t built_;
  std::optional<Problem> problem_;
  std::vector<Segment> segments_;
  std::optional<ElfFile> file_;
  std::optional<DebugInfo> debug_;
  std::optional<ModuleData> data_;
  std::string map_text_;
  std::optional<PerfMap> map_;
};

}  // namespace whystall
