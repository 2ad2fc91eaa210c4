#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/numbers.hpp"

namespace whystall {

// The one vocabulary for all methods.
enum class Cause : u8 {
  fetch,
  branch,
  backend,
  memory,
  l1,
  arithmetic,
  sync,
  executing,
  smt,
  kernel,
  waiting,
  unknown
};

constexpr std::array<std::string_view, 12> cause_names{"fetch", "branch",     "backend", "memory",
                                                       "l1",    "arithmetic", "sync",    "executing",
                                                       "smt",   "kernel",     "waiting", "unknown"};

constexpr std::string_view name(Cause cause) { return cause_names.at(static_cast<std::size_t>(cause)); }

constexpr std::optional<Cause> cause_called(std::string_view text) {
  for (std::size_t i = 0; i < cause_names.size(); ++i) {
    if (cause_names.at(i) == text) return static_cast<Cause>(i);
  }
  return std::nullopt;
}

constexpr auto all_causes = [] {
  std::array<Cause, cause_names.size()> causes{};
  for (std::size_t i = 0; i < causes.size(); ++i) causes.at(i) = static_cast<Cause>(i);
  return causes;
}();

// An array indexed by an enumeration.
template <class Enum, std::size_t Size, class T = double>
struct EnumArray {
  std::array<T, Size> values{};

  constexpr T& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
  constexpr const T& operator[](Enum key) const { return values[static_cast<std::size_t>(key)]; }

  constexpr void add(const EnumArray& other, T factor) {
    for (std::size_t i = 0; i < Size; ++i) values[i] += other.values[i] * factor;
  }
  [[nodiscard]] constexpr T sum() const {
    T total{};
    for (const T& value : values) total += value;
    return total;
  }
  [[nodiscard]] constexpr Enum largest() const {
    std::size_t best = 0;
    for (std::size_t i = 1; i < Size; ++i) best = values[i] > values[best] ? i : best;
    return static_cast<Enum>(best);
  }
};

using PerCause = EnumArray<Cause, cause_names.size()>;

// Where an access finds its data or code.
enum class Level : u8 { l1, l2, l3, dram };
using PerLevel = EnumArray<Level, 4>;

constexpr std::array<std::string_view, 4> names_of(Level /*any*/) { return {"l1", "l2", "l3", "dram"}; }

// Of any enumeration that lists its names.
template <class Enum>
requires requires(Enum value) { names_of(value); }
constexpr std::string_view name(Enum value) { return names_of(value).at(static_cast<std::size_t>(value)); }

}  // namespace whystall
