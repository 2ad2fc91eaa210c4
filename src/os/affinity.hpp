#pragma once

#include <vector>

namespace whystall {

// Those that the calling thread may run on. Never empty.
std::vector<int> allowed_cpus();

// Moves the calling thread to another CPU, if it is on this one and may run elsewhere. Its affinity stays as it was.
void leave_cpu(int cpu);

// Keeps the calling thread on some CPUs for a while. With none, or none that it may use, it stays as it is.
class Pinning {
 public:
  explicit Pinning(const std::vector<int>& cpus);
  Pinning(const Pinning&) = delete;
  Pinning& operator=(const Pinning&) = delete;
  ~Pinning();

 private:
  std::vector<int> before_;
};

}  // namespace whystall
