#pragma once

#include "export/page.hpp"
#include "model/comparison.hpp"

namespace whystall {

std::string comparison_text(const Comparison& comparison, const TerminalStyle& style);
std::string comparison_markdown(const Comparison& comparison);

}  // namespace whystall
