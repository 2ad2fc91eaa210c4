#include "cli/status_line.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <cstdlib>

#include "base/files.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

constexpr std::string_view save_cursor = "\0337";
constexpr std::string_view restore_cursor = "\0338";
// Down and up again: scrolls if the cursor is in the last row, and keeps its column.
constexpr std::string_view make_room = "\033D\033M";

bool terminal_is_ours() {
  termios modes{};
  return ::tcgetpgrp(STDERR_FILENO) == ::getpgrp() && ::tcgetattr(STDERR_FILENO, &modes) == 0 &&
         (modes.c_lflag & ICANON) != 0;
}

}  // namespace

bool is_terminal(int fd) {
  const char* kind = std::getenv("TERM");
  return fd >= 0 && ::isatty(fd) != 0 && kind != nullptr && std::string_view{kind} != "dumb";
}

void StatusLine::show(std::string_view text) {
  winsize size{};
  if (!is_terminal(STDERR_FILENO) || !terminal_is_ours() || ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
      size.ws_row < 4 || size.ws_col < 8) {
    return hide();
  }
  if (rows_ != size.ws_row) hide();
  // One write, so that nothing of the program's can come between leaving the cursor's place and returning to it.
  const std::string_view first_time = rows_ == 0 ? make_room : "";
  rows_ = size.ws_row;
  write_all(STDERR_FILENO, fmt::format("{}{}\033[1;{}r\033[{};1H\033[2K{}{}", first_time, save_cursor, rows_ - 1, rows_,
                                       shorten(text, size.ws_col - 1U), restore_cursor));
}

void StatusLine::hide() {
  if (rows_ == 0) return;
  winsize size{};
  // After a resize, the last row holds something else.
  const bool in_place = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row >= rows_;
  write_all(STDERR_FILENO, fmt::format("{}\033[r{}{}", save_cursor,
                                       in_place ? fmt::format("\033[{};1H\033[2K", rows_) : "", restore_cursor));
  rows_ = 0;
}

}  // namespace whystall
