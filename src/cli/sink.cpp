#include "cli/sink.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/files.hpp"

namespace whystall {

Expected<Sink> Sink::of_descriptor(int fd) {
  const int flags = ::fcntl(fd, F_GETFL);
  if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
    return Problem{fmt::format("cannot write to descriptor {}", fd), "it is not open for writing"};
  Sink sink;
  sink.owned_ = Descriptor{::fcntl(fd, F_DUPFD_CLOEXEC, 3)};
  sink.fd_ = sink.owned_.get();
  return sink;
}

Expected<Sink> Sink::of_file(const std::string& path, Mode mode) {
  Sink sink;
  sink.path_ = path;
  if (mode == Mode::whole) {
    if (const std::optional<Problem> problem = check_writable(path)) return *problem;
    sink.held_.emplace();
    return sink;
  }
  sink.owned_ = Descriptor{::open(
      path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | (mode == Mode::append ? 0 : O_TRUNC), 0666)};
  const int error = errno;
  if (!sink.owned_) return system_problem(fmt::format("cannot write '{}'", path), error);
  sink.fd_ = sink.owned_.get();
  return sink;
}

void Sink::write(std::string_view text) {
  if (held_) {
    held_->append(text);
  } else if (const int error = write_all(fd_, text); error != 0 && fd_ != STDERR_FILENO) {
    problem_ =
        system_problem(path_.empty() ? "cannot write the counts" : fmt::format("cannot write '{}'", path_), error);
    write_all(fd_ = STDERR_FILENO, text);
  }
}

std::optional<Problem> Sink::finish() {
  if (held_) problem_ = write_file(path_, *held_);
  if (held_ && problem_) write_all(STDERR_FILENO, *held_);
  return problem_;
}

}  // namespace whystall
