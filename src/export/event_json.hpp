#pragma once

#include "base/json_writer.hpp"
#include "model/events.hpp"

namespace whystall {

void write_answer(JsonWriter& json, const EventAnswer& answer);
std::string answers_json(const std::vector<EventAnswer>& answers);
std::string listing_json(const Listing& listing, const std::vector<Finding>& findings);
std::string plan_json(const PlanDescription& plan);
std::string status_json(const CatalogStatus& status);
std::string command_json(const std::vector<std::string>& arguments, const std::vector<Finding>& findings);

}  // namespace whystall
