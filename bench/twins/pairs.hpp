// A pair is one job done twice: the hard way waits for one cause, and the easy way does not.
// What the easy way saves is the truth that an estimate of that cause is scored against.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <random>
#include <span>
#include <string_view>
#include <vector>

namespace twins {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

// A few milliseconds of work at most, and the same amount both ways.
using Job = std::function<u64()>;

struct Pair {
  std::string_view name;
  std::string_view cause;
  Job (*make)(bool hard);
  std::string_view unscored{};  // a cause that both ways have
};

// Each program has one file that defines this.
std::vector<Pair> pairs();

// Hides a value from the optimiser. Inside a branch, it also keeps that a branch.
template <class T>
[[gnu::always_inline]] inline void opaque(T& value) {
  asm volatile("" : "+r"(value));
}

inline u64 next_random(u64& state) {
  state = state * 0xD1342543DE82EF95 + 7;
  return state >> 32;
}

template <class T>
std::vector<T> noise(std::size_t count, u64 limit = u64{1} << 32) {
  u64 state = count;
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(next_random(state) % limit);
  return values;
}

// `count` values: all different the hard way, and a short run repeated the easy way.
template <class T>
std::vector<T> noise_or_pattern(bool hard, std::size_t count, std::size_t period, u64 limit = u64{1} << 32) {
  std::vector<T> values = noise<T>(count, limit);
  for (std::size_t i = period; !hard && i < count; ++i) values[i] = values[i - period];
  return values;
}

inline std::vector<u32> shuffled_indices(std::size_t count) {
  std::vector<u32> order(count);
  std::iota(order.begin(), order.end(), 0);
  u64 state = 1;
  for (std::size_t i = count; i > 1; --i) std::swap(order[i - 1], order[next_random(state) % i]);
  return order;
}

// A dependent chain of `rounds` multiplications.
[[gnu::always_inline]] inline u64 churn(u64 x, int rounds) {
  for (int i = 0; i < rounds; ++i) x = (x ^ x >> 31) * 0xD6E8FEB86659FD93;
  return x;
}

}  // namespace twins
