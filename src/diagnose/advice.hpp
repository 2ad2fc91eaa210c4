#pragma once

#include "model/result.hpp"

namespace whystall {

// Fills in `seen` and `advice` from data/advice.txt, going by what was observed at the hot spot.
void advise(Hotspot& spot, const CacheSizes& caches);

}  // namespace whystall
