// Integer names, hashing and repeatable random choices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace whystall {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;
using Bytes = std::span<const u8>;

constexpr u64 kib = 1024;
constexpr u64 mib = 1024 * kib;

// Reads a value that may be unaligned. The caller has checked the size.
template <class T>
T load(const u8* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// The low `bits` of `value`, sign-extended.
constexpr i64 sign_extend(u64 value, unsigned bits) { return static_cast<i64>(value << (64 - bits)) >> (64 - bits); }

constexpr u64 scramble(u64 x) {
  x = (x ^ (x >> 31)) * 0x9E3779B97F4A7C15;
  x = (x ^ (x >> 29)) * 0xD6E8FEB86659FD93;
  return x ^ (x >> 32);
}

// `part / whole`, for weights where an empty whole means that the part has no share.
template <class A, class B>
constexpr double share(A part, B whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0.0;
}

// Always the same sequence, so that equal evidence gives an equal estimate.
class Dice {
 public:
  u64 below(u64 limit) { return scramble(++state_) % limit; }
  double fraction() { return share(below(1U << 30), 1U << 30); }
  bool chance(double probability) { return fraction() < probability; }

 private:
  u64 state_ = 0;
};

// A uniform choice of at most `Capacity` of the items offered.
template <class T, std::size_t Capacity>
class Reservoir {
 public:
  // Where to store the item on offer, or null if it is not kept.
  T* offer() {
    ++offered_;
    if (items_.size() < Capacity) return &items_.emplace_back();
    const u64 slot = scramble(offered_) % offered_;
    return slot < Capacity ? &items_[static_cast<std::size_t>(slot)] : nullptr;
  }
  void add(const T& item) {
    if (T* slot = offer()) *slot = item;
  }
  [[nodiscard]] const std::vector<T>& items() const { return items_; }

 private:
  std::vector<T> items_;
  u64 offered_ = 0;
};

}  // namespace whystall
