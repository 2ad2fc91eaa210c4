// Turns a bare errno into the setting behind it, and the smallest change that helps.
#pragma once

#include "machine/machine.hpp"

namespace whystall {

Problem explain_timer_refusal(const Problem& refusal, const Machine& machine);
Problem explain_ptrace_refusal(const Problem& refusal, const Machine& machine, bool attached);

}  // namespace whystall
