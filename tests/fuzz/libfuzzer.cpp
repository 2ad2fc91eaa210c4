// libFuzzer's entry. An input's first byte chooses the target.
#include <cstdint>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto targets = whystall::fuzz_targets();
  if (size > 0) targets[data[0] % targets.size()].run({reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
