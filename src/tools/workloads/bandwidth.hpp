#pragma once

#include <functional>

#include "tools/workloads/streams.hpp"

namespace whystall {

// A thread on each of some CPUs, each with its own slice of the memory.
class Team {
 public:
  // Each thread touches its slice first, so that the slice is near it.
  Team(std::vector<int> cpus, std::span<u8> memory);

  struct Load {
    Stream stream = nullptr;
    bool copies = false;
    double seconds = 0;
    double duty = 1;  // the share of the time that each thread streams
  };

  // In GB/s, read and written together. `meanwhile` runs on the calling thread.
  double run(const Load& load, const std::function<void()>& meanwhile = {}) const;

 private:
  void on_each(const std::function<void(std::size_t, std::span<u8>)>& work,
               const std::function<void()>& meanwhile) const;

  std::vector<int> cpus_;
  std::span<u8> memory_;
};

}  // namespace whystall
