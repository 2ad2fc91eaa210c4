#pragma once

#include "base/numbers.hpp"

namespace whystall {

// A ring of pointers, one in each cache line, in an order that no prefetcher can foresee.
class Chain {
 public:
  static constexpr std::size_t most_walkers = 64;

  Chain(std::span<u8> memory, std::size_t line_bytes);

  // Takes in the first `bytes` of the memory. The ring is uniformly random at each size.
  void grow(std::size_t bytes);
  [[nodiscard]] std::size_t links() const { return links_; }
  // It goes on from where it stopped. `steps` is rounded up to a multiple of 8.
  void walk(std::size_t steps);
  // The median time for one step, over about so long.
  double step_ns(double seconds);
  // The same for each step of several walkers at once.
  double step_ns(double seconds, std::size_t walkers);

 private:
  [[nodiscard]] void** link(std::size_t number) const;

  std::span<u8> memory_;
  std::size_t line_bytes_;
  std::size_t links_ = 1;
  void* at_;
  Dice dice_;
};

}  // namespace whystall
