#pragma once

#include <string_view>

namespace whystall {

// A line at the bottom of the terminal on stderr. The rows above it become the scrolling region, so the program's
// output flows past it untouched. It stays away from background jobs and full-screen programs.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { hide(); }

  void show(std::string_view text);
  void hide();

 private:
  unsigned rows_ = 0;  // of the terminal while the line is shown
};

// Whether it is a terminal that understands escape sequences.
bool is_terminal(int fd);

}  // namespace whystall
