#pragma once

#include "model/calibration.hpp"
#include "model/machine.hpp"

namespace whystall {

// The row of data/cores.txt that fits the CPU best.
CoreModel core_model(const CpuIdentity& cpu, const CacheSizes& caches, const MeasuredCore& measured = {});

}  // namespace whystall
