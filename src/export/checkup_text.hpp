#pragma once

#include "export/page.hpp"
#include "model/checkup.hpp"

namespace whystall {

// Grades that were only kept from an earlier time get one line, unless `shows_grades`.
std::string checkup_text(const Checkup& checkup, bool shows_grades, const TerminalStyle& style);
std::string memory_text(const MemoryProfile& memory, const TerminalStyle& style);

}  // namespace whystall
