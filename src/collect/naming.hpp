#pragma once

#include "collect/program_code.hpp"
#include "model/profile.hpp"

namespace whystall {

// Copies from the program's files all that the analysis will need of them, so that it never opens one.
// Looking up a line in DWARF is slow, so only hot code and its callers get lines. The rest gets its function's name.
// It fills in the profile's modules, and the names of its data.
void name_program(Profile& profile, ProgramCode& code);

}  // namespace whystall
