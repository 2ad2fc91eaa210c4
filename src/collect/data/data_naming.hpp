// Gives names and types to the data that hot code touches.
#pragma once

#include "collect/program_code.hpp"
#include "model/profile.hpp"
#include "symbols/module_names.hpp"

namespace whystall {

struct WantedData {
  std::set<CodeAddress> accesses;  // instructions; those that touch no memory are passed over
  std::set<CodeAddress> calls;     // whose first argument is wanted
};

// Adds the types and the names. `modules` are those that have been opened, by their numbers.
void name_data(const WantedData& wanted, const Evidence& evidence, const ProgramCode& code,
               std::map<std::size_t, ModuleNames>& modules, ProgramData& data);

}  // namespace whystall
