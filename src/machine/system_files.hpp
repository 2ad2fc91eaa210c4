// The files in /proc and /sys that describe a machine: this one's, or another's from a machine file.
#pragma once

#include "machine/machine.hpp"

namespace whystall {

struct SystemFiles {
  ReadText read;
  std::function<std::vector<std::string>(const std::string& folder)> list;  // sorted
  bool is_live = false;

  // A file of one line, without its end.
  [[nodiscard]] std::string value(const std::string& path) const;
};

SystemFiles live_files();
// Lines of a path, a tab and the content, in which \n, \t and \\ are escapes. # starts a comment.
Expected<SystemFiles> parse_machine_file(std::string_view text);
Expected<SystemFiles> read_machine_file(const std::string& path);

}  // namespace whystall
