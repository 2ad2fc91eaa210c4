// All that has threads, for ThreadSanitizer: regions under `whystall run`, and the bandwidth loops.
#include <string>
#include <thread>
#include <whystall/region.hpp>

#include "os/affinity.hpp"
#include "tools/workloads/bandwidth.hpp"
#include "tools/workloads/buffer.hpp"

int main() {
  using namespace whystall;
  for (int wave = 0; wave < 5; ++wave) {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread{[] {
        for (int turn = 0; turn < 2000; ++turn) {
          const Region outer{std::to_string(turn % 20)};
          const Region inner{"inner"};
        }
      }};
    }
  }
  const Expected<Buffer> buffer = Buffer::make(16 * mib, Buffer::Pages::small);
  const Team team{allowed_cpus(), buffer->bytes()};
  return team.run({widest_streams().copy, true, 0.05}) > 0 ? 0 : 1;
}
