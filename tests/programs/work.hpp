#pragma once

#include <cstdint>
#include <ctime>
#include <vector>

namespace subject {

using u64 = std::uint64_t;

constexpr std::size_t far_lines = 1 << 20;
constexpr std::size_t near_lines = 64;

[[gnu::always_inline]] inline void keep(u64 value) { asm volatile("" : : "r"(value)); }

inline u64 next_random(u64& state) {
  state = state * 0xD1342543DE82EF95 + 7;
  return state >> 32;
}

// In the thread's CPU time, so that a busy machine gives as many samples as an idle one.
class Deadline {
 public:
  explicit Deadline(double seconds) : end_s_{now_s() + seconds} {}
  [[nodiscard]] bool is_ahead() const { return now_s() < end_s_; }

 private:
  static double now_s() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  }

  double end_s_;
};

struct alignas(64) Node {
  const Node* next = nullptr;
};

[[gnu::always_inline]] inline const Node* follow(const Node* node) {
  return node->next;  // [follow]
}

// Walks a ring of nodes, in an order that no prefetcher foresees.
[[gnu::noinline]] inline void chase(std::size_t lines, double seconds) {
  std::vector<Node> nodes(lines);
  for (std::size_t i = 0; i < lines; ++i) nodes[i].next = &nodes[(i * 20077 + 12345) & (lines - 1)];
  const Node* node = nodes.data();
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    for (std::size_t i = 0; i < 20'000 + (far_lines - lines) / 2; ++i) node = follow(node);  // [chase]
  }
  keep(node == nullptr ? 1 : 0);
}

}  // namespace subject
