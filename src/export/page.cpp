#include "export/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace whystall {

Page& Page::add_with(std::string_view text, std::string_view attributes) {
  const std::string fitting = shorten(printable(text), room());
  column_ += columns(fitting);
  text_ += style_.colour && !attributes.empty() && !fitting.empty()
               ? fmt::format("\033[{}m{}\033[0m", attributes, fitting)
               : fitting;
  return *this;
}

Page& Page::add(std::string_view text, Ink ink) {
  constexpr EnumArray<Ink, 4, std::string_view> attributes{{"", "1", "2", "33"}};
  return add_with(text, attributes[ink]);
}

Page& Page::add(std::string_view text, Cause cause) {
  switch (cause) {
    case Cause::executing: return add_with(text, "32");
    case Cause::fetch: return add_with(text, "35");
    case Cause::branch: return add_with(text, "33");
    case Cause::kernel:
    case Cause::waiting: return add_with(text, "36");
    case Cause::unknown: return add_with(text, "2");
    default: return add_with(text, "31");
  }
}

Page& Page::bar(double percent, Cause cause) {
  std::string blocks;
  for (long i = 0; i < std::lround(std::clamp(percent, 0.0, 400.0) / 4); ++i) blocks += style_.unicode ? "█" : "#";
  return add(blocks, cause);
}

void Page::end_line() {
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
  column_ = 0;
}

void Page::whole_line(std::string_view text) {
  text_ += printable(text);
  end_line();
}

void Page::paragraph(std::size_t indent, std::string_view text, Ink ink, std::string_view label) {
  for (const std::string& row : wrap(printable(text), width - indent)) {
    add(fmt::format("{:{}}", std::exchange(label, {}), indent), Ink::warning).add(row, ink).end_line();
  }
}

Page& Page::cell(std::string_view text, std::size_t cell_width, Ink ink) {
  const std::string fitting = shorten(printable(text), cell_width);
  return add(fitting, ink).add(std::string(cell_width - columns(fitting), ' '));
}

void Page::gap() {
  if (!text_.ends_with("\n\n")) end_line();
}

}  // namespace whystall
