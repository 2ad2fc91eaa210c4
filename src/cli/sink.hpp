#pragma once

#include <optional>
#include <string>

#include "base/handles.hpp"

namespace whystall {

// Where a command's counts go: stderr, a descriptor or a file. What cannot be written there goes to stderr.
class Sink {
 public:
  enum class Mode { whole, stream, append };

  Sink() = default;
  static Expected<Sink> of_descriptor(int fd);
  // A whole file is replaced at the end, atomically. The others can be read while they grow.
  static Expected<Sink> of_file(const std::string& path, Mode mode);

  void write(std::string_view text);
  [[nodiscard]] std::optional<Problem> finish();
  // -1 for a file.
  [[nodiscard]] int descriptor() const { return path_.empty() ? fd_ : -1; }

 private:
  int fd_ = STDERR_FILENO;
  Descriptor owned_;
  std::string path_;
  std::optional<std::string> held_;
  std::optional<Problem> problem_;
};

}  // namespace whystall
