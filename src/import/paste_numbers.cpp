#include "import/paste_numbers.hpp"

#include <array>
#include <charconv>

#include "import/paste_lines.hpp"

namespace whystall {
namespace {

constexpr std::size_t longest_number = 48;

constexpr bool is_point(char c) { return c == '.' || c == ','; }

// The digits alone, with a decimal point at `point_at`.
std::optional<double> value_of(std::string_view text, std::size_t point_at) {
  std::array<char, longest_number> plain;
  std::size_t length = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_digit(text[at]) || at == point_at || (at == 0 && text[at] == '-'))
      plain.at(length++) = at == point_at ? '.' : text[at];
  }
  double value = 0;
  return std::from_chars(plain.data(), plain.data() + length, value).ec == std::errc{} ? std::optional{value}
                                                                                       : std::nullopt;
}

// Threes; India's twos before the last three; or the fours of Chinese.
bool has_sound_groups(std::string_view whole, char mark) {
  std::size_t last = whole.size() - whole.rfind(mark) - 1;
  std::size_t others = 0;
  for (whole.remove_suffix(last + 1); whole.find(mark) != std::string_view::npos;) {
    const std::size_t size = whole.size() - whole.rfind(mark) - 1;
    if (others != 0 && size != others) return false;
    others = size;
    whole.remove_suffix(size + 1);
  }
  const bool is_usual = last == 3 ? others == 0 || others == 2 || others == 3 : last == 4 && others == 4;
  return is_usual && !whole.empty() && whole.size() <= last && whole[0] != '0';
}

// Of digits with marks, from `first` to `last`. `like_first` of them are the same as the first.
std::optional<WrittenNumber> form_of(std::string_view digits, std::size_t first, std::size_t last, std::size_t marks,
                                     std::size_t like_first) {
  const char mark = digits[first];
  if (like_first == marks && has_sound_groups(digits, mark)) {
    WrittenNumber number{.is_grouped = true};
    if (is_point(mark) && marks == 1) number.unsure_mark = mark;
    if (is_point(mark) && marks > 1) number.point = mark == '.' ? ',' : '.';
    return number;
  }
  if (!is_point(digits[last])) return std::nullopt;
  if (marks > 1 && (digits[last] == mark || like_first != marks - 1 || !has_sound_groups(digits.substr(0, last), mark)))
    return std::nullopt;
  return WrittenNumber{.point = digits[last], .is_grouped = marks > 1, .has_fraction = true};
}

}  // namespace

std::size_t number_length(std::string_view text) {
  const auto digits_at = [&](std::size_t from) {
    std::size_t end = from;
    while (end < text.size() && is_digit(text[end])) ++end;
    return end - from;
  };
  std::size_t at = text.starts_with('-') ? 1 : 0;
  std::size_t digits = digits_at(at);
  if (digits == 0) return 0;
  for (bool may_space = digits <= 3; (at += digits) < text.size(); ++at) {
    digits = digits_at(at + 1);
    const char mark = text[at];
    if (digits == 0 || !(is_point(mark) || mark == '\'' || (mark == ' ' && digits == 3 && may_space))) break;
    may_space = mark == ' ';
  }
  return at;
}

std::optional<WrittenNumber> read_grouped(std::string_view text) {
  if (text.empty() || text.size() > longest_number || number_length(text) != text.size()) return std::nullopt;
  const std::string_view digits = text.substr(text[0] == '-' ? 1 : 0);
  std::size_t first = std::string_view::npos;
  std::size_t last = std::string_view::npos;
  std::size_t marks = 0;
  std::size_t like_first = 0;
  for (std::size_t at = 0; at < digits.size(); ++at) {
    if (is_digit(digits[at])) continue;
    if (marks++ == 0) first = at;
    last = at;
    like_first += digits[at] == digits[first] ? 1U : 0U;
  }
  const std::optional<WrittenNumber> form =
      marks == 0 ? WrittenNumber{} : form_of(digits, first, last, marks, like_first);
  if (!form) return std::nullopt;
  WrittenNumber number = *form;
  const std::optional<double> value =
      value_of(text, number.has_fraction ? last + text.size() - digits.size() : std::string_view::npos);
  number.value = value.value_or(0);
  return value ? std::optional{number} : std::nullopt;
}

std::optional<WrittenNumber> read_plain(std::string_view text) {
  if (text.empty() || text.size() > longest_number || !is_digit(text.back())) return std::nullopt;
  std::size_t point = std::string_view::npos;
  for (std::size_t at = text[0] == '-' ? 1 : 0; at < text.size(); ++at) {
    if (is_digit(text[at])) continue;
    if (!is_point(text[at]) || point != std::string_view::npos || at == 0) return std::nullopt;
    point = at;
  }
  const std::optional<double> value = value_of(text, point);
  if (!value) return std::nullopt;
  const bool has_fraction = point != std::string_view::npos;
  return WrittenNumber{*value, has_fraction ? text[point] : '\0', 0, false, has_fraction};
}

}  // namespace whystall
