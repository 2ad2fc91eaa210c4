#pragma once

#include <string>
#include <vector>

namespace whystall {

// The names of the five loads of a fixed x86-64 function, which `entries` describe as data_targets.cpp explains.
std::vector<std::string> names_with_dwarf(std::string_view entries);

}  // namespace whystall
