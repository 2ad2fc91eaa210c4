#include "cli/console.hpp"

#include "base/files.hpp"
#include "base/folders.hpp"
#include "base/strings.hpp"
#include "cli/status_line.hpp"
#include "export/findings_text.hpp"

namespace whystall {
namespace {

bool locale_is_utf8() {
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string_view locale = environment(variable);
    if (!locale.empty()) return contains(locale, "UTF-8") || contains(locale, "utf8");
  }
  return false;
}

}  // namespace

int complain(const Problem& problem, int status) {
  write_all(STDERR_FILENO, problem_text(problem));
  return status;
}

int status_of(const Failure& failure) {
  // If whystall was killed, nobody is listening.
  return failure.kind == Failure::Kind::abandoned ? failure.exit_status()
                                                  : complain(failure.problem, failure.exit_status());
}

int status_of(const Expected<int>& status) {
  return status ? *status : complain(status.problem(), exit_measuring_failed);
}

int print(std::string_view text, int status) {
  const int error = write_all(STDOUT_FILENO, text);
  return error == 0 ? status : complain(system_problem("cannot write the output", error), exit_measuring_failed);
}

void warn(const std::vector<Finding>& findings) {
  write_all(STDERR_FILENO, findings_text(findings, style_for(STDERR_FILENO)));
}

TerminalStyle style_for(int fd, bool verbose) {
  return {
      .colour = is_terminal(fd) && environment("NO_COLOR").empty(), .unicode = locale_is_utf8(), .verbose = verbose};
}

int with_options(const Usage& usage, std::vector<std::string> arguments, const std::function<int(Given&)>& command) {
  auto parsed = parse_options(usage, std::move(arguments));
  if (const auto* problem = std::get_if<Problem>(&parsed)) return complain(*problem, exit_bad_usage);
  if (const auto* message = std::get_if<Message>(&parsed)) return print(message->text);
  return command(std::get<Given>(parsed));
}

}  // namespace whystall
