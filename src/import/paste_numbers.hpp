// Numbers as perf prints them in any locale.
#pragma once

#include <optional>
#include <string_view>

namespace whystall {

struct WrittenNumber {
  double value = 0;      // with an unsure mark taken for grouping
  char point = 0;        // the decimal mark that its form gives away
  char unsure_mark = 0;  // as in 1,234
  bool is_grouped = false;
  bool has_fraction = false;
};

// The length of the digits and marks that `text` starts with. A single space is a mark before exactly three digits.
std::size_t number_length(std::string_view text);
// Nothing if no locale writes a number so.
std::optional<WrittenNumber> read_grouped(std::string_view text);
// For the numbers that perf never groups, where one mark is the decimal one.
std::optional<WrittenNumber> read_plain(std::string_view text);

}  // namespace whystall
