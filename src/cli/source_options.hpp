// The options that choose a machine and its catalogs, which most commands share.
#pragma once

#include <memory>

#include "cli/options.hpp"
#include "model/result.hpp"
#include "pmu/events/sources.hpp"

namespace whystall {

std::vector<Option> with_source_options(std::vector<Option> own);
// It fails for any mistake noted in `given`. Under --download it first fetches a missing catalog.
Expected<std::unique_ptr<Sources>> open_sources(Given& given);
// Shows its progress on stderr. Returns how many files it installed.
Expected<std::size_t> update_catalogs(const Given& given, const std::string& store, const std::vector<CoreType>& cores,
                                      long timeout_s = 30);
// The broken files among those that have been read.
std::vector<Finding> catalog_findings(const Sources& sources);

}  // namespace whystall
