#include "import/paste_lines.hpp"

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

constexpr auto replacements = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\u00A0", " "},  {"\u202F", " "}, {"\u2009", " "}, {"\u2007", " "}, {"\u3000", " "}, {"\u2019", "'"},
    {"\u2018", "'"},  {"\u066C", "'"}, {"\u066B", "."}, {"\u2212", "-"}, {"\u2011", "-"}, {"\u2013", "-"},
    {"\u00B1", "+-"}, {"\uFEFF", ""},  {"\u200B", ""},  {"\u200E", ""},  {"\xA0", " "},   {"\x92", "'"},
    {"&lt;", "<"},    {"&gt;", ">"},   {"&amp;", "&"},  {"&nbsp;", " "}, {"&#39;", "'"},  {"&#x27;", "'"},
    {"&quot;", "\""}, {"\\<", "<"},    {"\\>", ">"},    {"\\_", "_"},    {"\\#", "#"},    {"\\-", "-"},
    {"\\[", "["},     {"\\]", "]"},
});

// The zeros of Arabic, Persian, Devanagari and full-width digits.
constexpr auto zeros = std::to_array<std::string_view>({"\u0660", "\u06F0", "\u0966", "\uFF10"});

constexpr bool is_special(char c) { return c == '\033' || c == '&' || c == '\\' || static_cast<u8>(c) >= 0x80; }

// Appends what the start of `text` stands for, and returns its length.
std::size_t translate(std::string_view text, std::string& into) {
  if (text.starts_with("\033[")) return std::min(text.find_first_not_of("0123456789;?", 2), text.size() - 1) + 1;
  for (const auto& [from, to] : replacements) {
    if (!text.starts_with(from)) continue;
    into += to;
    return from.size();
  }
  for (const std::string_view zero : zeros) {
    const std::size_t last = zero.size() - 1;
    if (text.size() <= last || !text.starts_with(zero.substr(0, last))) continue;
    if (const int digit = static_cast<u8>(text[last]) - static_cast<u8>(zero[last]); digit >= 0 && digit <= 9) {
      into += static_cast<char>('0' + digit);
      return zero.size();
    }
  }
  const std::size_t length = std::max<std::size_t>(character_length(text), 1);
  into += text.substr(0, length);
  return length;
}

std::string_view without_markup(std::string_view line) {
  constexpr std::string_view quoting = " \t>|*`";
  for (std::size_t before = 0; before != line.size();) {
    before = line.size();
    skip_blanks(line);
    if (line.empty() || is_digit(line[0])) break;
    // perf's own ">= 1:" is no quotation, but loses nothing by being taken for one.
    line.remove_prefix(std::min(line.find_first_not_of(quoting), line.size()));
    for (const std::string_view mark : {"<pre>", "<code>", "//", "+ ", "- ", "+\t", "-\t"}) {
      if (line.starts_with(mark)) line.remove_prefix(mark.size());
    }
  }
  while (!line.empty() && (is_blank(line.back()) || line.back() == '*' || line.back() == '`')) line.remove_suffix(1);
  for (const std::string_view mark : {"</pre>", "</code>", "<br>", "<br/>"}) {
    if (line.ends_with(mark)) line = trim(line.substr(0, line.size() - mark.size()));
  }
  return line;
}

}  // namespace

std::optional<std::string> without_mail_encoding(std::string_view text) {
  const std::string_view start = text.substr(0, 256 * kib);
  const auto is_there = [&](std::string_view part) { return contains(start, part); };
  if (std::ranges::none_of(
          std::array{"=20\n", "=20\r", "=3D", " =\n", " =\r", "=C2=A0", "=E2=80=AF", "quoted-printable"}, is_there))
    return std::nullopt;
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view next = text.substr(at + 1, 2);
    const int code =
        text[at] == '=' && next.size() == 2 && next == upper(next) ? parse_integer<u8>(next, 16).value_or(0) : 0;
    if (text[at] == '=' && (next.starts_with('\n') || next == "\r\n")) {
      at += next[0] == '\n' ? 1U : 2U;
    } else if (code >= 0x80 || code == ' ' || code == '=' || code == '\t') {
      plain += static_cast<char>(code);
      at += 2;
    } else {
      plain += text[at];
    }
  }
  return plain;
}

std::string_view take_line(std::string_view& text) {
  // Looking in blocks keeps a text with only one kind of line end from being searched whole for the other.
  std::size_t end = std::string_view::npos;
  for (std::size_t from = 0; end == std::string_view::npos && from < text.size(); from += 256) {
    const std::string_view block = text.substr(from, 256);
    const std::size_t feed = block.find('\n');
    const std::size_t found = std::min(feed, block.substr(0, feed).find('\r'));
    if (found != std::string_view::npos) end = from + found;
  }
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

std::string_view cleaned(std::string_view line, std::string& scratch) {
  unsigned specials = 0;
  for (const char c : line) specials |= is_special(c) ? 1U : 0U;
  if (specials == 0) return without_markup(line);
  scratch.clear();
  while (!line.empty()) line.remove_prefix(is_special(line[0]) ? translate(line, scratch) : (scratch += line[0], 1));
  return without_markup(scratch);
}

std::string_view without_prefix(std::string_view line, std::string_view prefix) {
  const auto is_alike = [](char a, char b) { return a == b || (is_digit(a) && is_digit(b)); };
  if (prefix.empty() || !std::ranges::equal(line.substr(0, prefix.size()), prefix, is_alike)) return line;
  return without_markup(line.substr(prefix.size()));
}

}  // namespace whystall
