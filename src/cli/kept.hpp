// What `doctor --verify` and `memory` keep about this machine, for later reports to cite.
#pragma once

#include "machine/platform.hpp"
#include "model/checkup.hpp"

namespace whystall {

// Failing to keep them is worth a finding, and no more.
void keep(const Platform& platform, Checkup& checkup);
void keep(const Platform& platform, MemoryProfile& memory);

// For this CPU and kernel.
std::optional<Verification> kept_verification(const Platform& platform);
std::optional<MemoryProfile> kept_memory(const Platform& platform);

}  // namespace whystall
