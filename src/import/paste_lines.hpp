// Undoes what mail, web pages and terminals do to a text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace whystall {

// The text without mail's quoted-printable encoding, if it has that.
std::optional<std::string> without_mail_encoding(std::string_view text);
// Takes the first line off `text`, whatever ends it.
std::string_view take_line(std::string_view& text);
// Without quoting, colours and escapes, and with plain spaces and digits. It may point into `scratch`.
std::string_view cleaned(std::string_view line, std::string& scratch);
// Without a start like `prefix`, in which any digit stands for any other, as in the time stamps of a log.
std::string_view without_prefix(std::string_view line, std::string_view prefix);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

constexpr void skip_blanks(std::string_view& text) {
  std::size_t at = 0;
  while (at < text.size() && is_blank(text[at])) ++at;
  text.remove_prefix(at);
}

// Also takes the blanks after it.
constexpr std::string_view take_word(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && !is_blank(text[end])) ++end;
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(end);
  skip_blanks(text);
  return word;
}

}  // namespace whystall
