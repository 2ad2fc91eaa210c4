// /tmp/perf-PID.map, where JIT compilers name their code: a line is START SIZE NAME, the numbers in hex.
#pragma once

#include <map>
#include <string_view>

#include "symbols/elf_file.hpp"

namespace whystall {

class PerfMap {
 public:
  // Lines that are not of that form are skipped. Names point into `text`.
  explicit PerfMap(std::string_view text);

  [[nodiscard]] const Symbol* function_at(u64 address) const;

 private:
  std::map<u64, Symbol> symbols_;
};

}  // namespace whystall
