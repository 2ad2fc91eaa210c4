#pragma once

#include <string>
#include <string_view>

#include "model/cause.hpp"

namespace whystall {

struct TerminalStyle {
  bool colour = false;
  bool unicode = false;
  bool verbose = false;  // every node and hot spot
};

// Text for a terminal. Whatever is added is made printable, and no line grows past the width.
class Page {
 public:
  static constexpr std::size_t width = 80;

  enum class Ink : u8 { plain, strong, faint, warning };

  explicit Page(TerminalStyle style) : style_{style} {}

  // Cuts off what does not fit in the line.
  Page& add(std::string_view text, Ink ink = Ink::plain);
  Page& add(std::string_view text, Cause cause);
  Page& bar(double percent, Cause cause);
  void end_line();
  // A line that is never cut or wrapped, for names and commands.
  void whole_line(std::string_view text);
  // Whole lines, wrapped. `label` stands in the first one's indentation.
  void paragraph(std::size_t indent, std::string_view text, Ink ink = Ink::plain, std::string_view label = {});
  // A blank line, unless there is one already.
  void gap();
  // Users' text in exactly so many columns.
  Page& cell(std::string_view text, std::size_t cell_width, Ink ink = Ink::plain);

  [[nodiscard]] std::size_t room() const { return width - column_; }
  [[nodiscard]] const TerminalStyle& style() const { return style_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  Page& add_with(std::string_view text, std::string_view attributes);

  TerminalStyle style_;
  std::string text_;
  std::size_t column_ = 0;
};

}  // namespace whystall
