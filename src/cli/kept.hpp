// What calibration, `doctor --verify` and `memory` keep about this machine, for later reports to cite.
#pragma once

#include "machine/platform.hpp"
#include "model/recording.hpp"

namespace whystall {

// Failing to keep them is worth a finding, and no more.
void keep(const Platform& platform, Checkup& checkup);
void keep(const Platform& platform, MemoryProfile& memory);

// For this CPU and kernel.
std::optional<Verification> kept_verification(const Platform& platform);
std::optional<MemoryProfile> kept_memory(const Platform& platform);

// The kept calibration. If there is none and `may_measure`, it is made now, and kept unless it failed.
MeasuredCore calibration_of(const Platform& platform, bool may_measure);

// Adds what is kept to a recording that has just been made. It calibrates only if the program has ended.
void add_kept(const Platform& platform, Recording& recording);

}  // namespace whystall
