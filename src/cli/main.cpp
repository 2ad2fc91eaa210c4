#include <exception>

#include "base/files.hpp"
#include "cli/run.hpp"

int main(int argc, char** argv) {
  using namespace whystall;
  try {
    const auto parsed = parse_arguments({argv + std::min(argc, 1), argv + argc});
    if (const auto* problem = std::get_if<Problem>(&parsed)) return complain(*problem, exit_bad_usage);
    if (const auto* message = std::get_if<Message>(&parsed))
      return write_all(STDOUT_FILENO, message->text) == 0 ? 0 : 1;
    return run_command(std::get<RunRequest>(parsed));
  } catch (const std::exception& error) {
    return complain({"measuring failed", error.what()}, exit_measuring_failed);
  }
}
