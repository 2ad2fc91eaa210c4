// What is known of an integer without running the code: a sum of unknown values, each times a constant.
#pragma once

#include <optional>
#include <vector>

#include "base/numbers.hpp"

namespace whystall {

// A value that code takes as it comes, such as an argument or the result of a load.
enum class Unknown : u32 {};

// The sum of its terms, its constant, and any multiple of its step. A pointer that moves through an array of 24-byte
// records is one term with the factor 1, a field's offset, and a step of 24. All arithmetic wraps.
struct Linear {
  struct Term {
    Unknown unknown{};
    i64 factor = 1;
    u64 unit = 1;  // the unknown is a multiple of it

    bool operator==(const Term&) const = default;
  };

  std::vector<Term> terms{};  // sorted
  i64 constant = 0;
  u64 step = 0;

  bool operator==(const Linear&) const = default;
  [[nodiscard]] bool is_constant() const { return terms.empty() && step == 0; }
  // The one unknown that it equals, if it is no more than that.
  [[nodiscard]] std::optional<Unknown> sole() const;
  // With every term taken into the step.
  [[nodiscard]] Linear blurred() const;
};

inline Linear linear_of(Unknown unknown) { return {{{unknown}}}; }
inline Linear linear_of(i64 constant) { return {{}, constant}; }

Linear operator+(const Linear& a, const Linear& b);
Linear operator*(const Linear& a, i64 factor);
inline Linear operator-(const Linear& a, const Linear& b) { return a + b * -1; }
Linear operator*(const Linear& a, const Linear& b);

inline Linear any_multiple_of(const Linear& value) { return value * Linear{{}, 0, 1}; }

// What holds for both, with the constant of the first. Nothing if that could lose a pointer, or would say nothing.
std::optional<Linear> common_to(const Linear& a, const Linear& b);

}  // namespace whystall
