#pragma once

#include "code/elf_file.hpp"

struct Dwarf;

namespace whystall {

struct SourcePlace {
  std::string function;
  std::string file;
  int line = 0;
};

// A module's symbols and DWARF, from its own file or its separate debug file.
class DebugInfo {
 public:
  DebugInfo(const ElfFile& file, const std::string& path);

  // The innermost inlined frame first. Whatever the file does not say is left empty.
  std::vector<SourcePlace> frames_at(u64 address);
  [[nodiscard]] const Symbol* function_at(u64 address) const;
  // Null if there is none.
  Dwarf* dwarf();

 private:
  struct UnitRange {
    u64 start = 0;
    u64 end = 0;
    u64 unit = 0;
  };

  std::optional<u64> unit_at(u64 address);

  Elf* own_;
  std::optional<ElfFile> separate_;
  std::vector<Symbol> functions_;
  // Opened on first use: compressed sections take a while.
  std::optional<std::unique_ptr<Dwarf, int (*)(Dwarf*)>> dwarf_;
  std::optional<std::vector<UnitRange>> units_;
};

}  // namespace whystall
