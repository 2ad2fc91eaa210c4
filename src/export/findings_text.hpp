#pragma once

#include "export/page.hpp"
#include "model/result.hpp"

namespace whystall {

void write_finding(Page& page, const Finding& finding, bool names_events = true);
std::string findings_text(const std::vector<Finding>& findings, const TerminalStyle& style);
std::string problem_text(const Problem& problem);

}  // namespace whystall
