// From the operands and parameters of `compare` to what is compared.
#pragma once

#include "cli/options.hpp"
#include "model/comparison.hpp"

namespace whystall {

// `-L NAME VALUES` takes two arguments, which getopt cannot, so they become one.
std::vector<std::string> with_joined_parameters(std::vector<std::string> arguments);
// It reads the saved results among them.
Expected<Comparison> contenders_of(Given& given);

}  // namespace whystall
