// Built in place of the x86-64 replayer on every other architecture.
#include "replay/replayer.hpp"

namespace whystall {

Expected<std::unique_ptr<Replayer>> make_replayer() {
  return Problem{"cannot replay instructions", "replay exists for x86-64 only"};
}

}  // namespace whystall
