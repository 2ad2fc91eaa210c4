#include "os/control.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <array>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {

Expected<Control> Control::open(std::string_view spelling) {
  const auto [kind, names] = cut(spelling, ':');
  const auto [commands, answers] = cut(names, ',');
  if ((kind != "fd" && kind != "fifo") || commands.empty())
    return Problem{"bad usage", "--control takes fd:N[,M] or fifo:PATH[,PATH]"};
  Control control;
  for (const auto& [name, descriptor] : {std::pair{commands, &control.commands_}, {answers, &control.answers_}}) {
    if (name.empty()) continue;
    // Opening a FIFO for both ways never blocks, and it outlives each writer.
    *descriptor = Descriptor{kind == "fd" ? ::fcntl(parse_integer<int>(name).value_or(-1), F_DUPFD_CLOEXEC, 3)
                                          : ::open(std::string{name}.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)};
    const int error = errno;
    if (!*descriptor) return system_problem(fmt::format("cannot use '{}' for --control", name), error);
  }
  return control;
}

std::vector<int> Control::descriptors() const { return commands_ ? std::vector{commands_.get()} : std::vector<int>{}; }

std::vector<std::string> Control::take() {
  std::vector<std::string> whole;
  pollfd ready{commands_.get(), POLLIN, 0};
  if (!commands_ || ::poll(&ready, 1, 0) <= 0) return whole;
  std::array<char, 1024> block{};
  const ssize_t count = ::read(commands_.get(), block.data(), block.size());
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) commands_.reset();
  for (const char c : std::string_view{block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))}) {
    if (c != '\n' && c != '\0' && partial_.size() < block.size()) partial_ += c;
    if ((c == '\n' || c == '\0') && !trim(partial_).empty()) whole.emplace_back(trim(std::exchange(partial_, "")));
  }
  // perf also takes a command that has no end.
  if (has_word("enable disable ping stop", partial_)) whole.push_back(std::exchange(partial_, ""));
  return whole;
}

void Control::acknowledge() const {
  if (answers_) write_all(answers_.get(), {"ack\n\0", 5});  // with the zero, as perf sends it
}

}  // namespace whystall
