#pragma once

#include "export/page.hpp"
#include "model/events.hpp"

namespace whystall {

std::string answers_text(const std::vector<EventAnswer>& answers, const TerminalStyle& style);
std::string listing_text(const Listing& listing, const TerminalStyle& style);
std::string plan_text(const PlanDescription& plan, const TerminalStyle& style);
std::string status_text(const CatalogStatus& status, const TerminalStyle& style);

}  // namespace whystall
