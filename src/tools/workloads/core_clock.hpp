#pragma once

namespace whystall {

// The clock of the core that runs this, from a chain of operations that take one cycle each. It takes about 5 ms.
double measure_core_hz();

}  // namespace whystall
