#pragma once

#include <string>

namespace whystall {

// How a locale writes numbers.
struct NumberStyle {
  std::string point = ".";
  std::string separator{};
  std::string grouping{};  // as in localeconv: the sizes of groups from the right, of which the last repeats

  [[nodiscard]] std::string plain(double value, int decimals) const;
  [[nodiscard]] std::string grouped(double value, int decimals) const;
};

// The user's, without changing the process's own.
NumberStyle locale_number_style();

}  // namespace whystall
