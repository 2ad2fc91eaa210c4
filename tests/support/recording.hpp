// Evidence as text, so that the estimator can be tested on real samples without taking any.
#pragma once

#include <iosfwd>

#include "estimate/evidence.hpp"
#include "machine/machine.hpp"

namespace whystall {

struct Recording {
  CpuIdentity cpu;
  CacheSizes caches;
  Evidence evidence;
};

void write_recording(std::ostream& out, const Recording& recording);
// Throws on a line that it does not know.
Recording read_recording(std::istream& in);

}  // namespace whystall
