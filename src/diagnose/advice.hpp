#pragma once

#include "model/result.hpp"

namespace whystall {

// Fills in `seen` and `advice` from data/advice.txt, going by what was observed at the hot spot.
void advise(Hotspot& spot, const CacheSizes& caches);
// Replaces them with those of the first diagnosis of its line and cause, if there is one.
void advise(Hotspot& spot, const std::vector<Diagnosis>& diagnoses);

}  // namespace whystall
