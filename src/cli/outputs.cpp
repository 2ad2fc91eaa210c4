#include "cli/outputs.hpp"

#include <fmt/core.h>

#include "base/file_id.hpp"
#include "base/files.hpp"
#include "base/folders.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "model/recording_document.hpp"

namespace whystall {

std::vector<std::string> with_default_output(std::vector<std::string> arguments, std::string_view option,
                                             std::string_view endings) {
  for (std::size_t i = 0; i < arguments.size() && arguments[i] != "--"; ++i) {
    if (arguments[i] != option) continue;
    const std::string next = i + 1 < arguments.size() ? arguments[i + 1] : "--";
    const bool is_named_so =
        next == "-" || std::ranges::any_of(words(endings), [&](std::string_view end) { return next.ends_with(end); });
    const bool may_be_input = next.starts_with('-') || next.ends_with(".json") || next.ends_with(recording_ending) ||
                              contains(next, " ") || ::access(next.c_str(), F_OK) == 0;
    if (!is_named_so && (may_be_input || option != "--html")) arguments[i] += "=-";
  }
  return arguments;
}

std::optional<Problem> check_outputs(const Given& given, std::string_view options,
                                     std::span<const std::string> inputs) {
  std::vector<std::string> paths{inputs.begin(), inputs.end()};
  // An operand may be a command, whose words name files.
  for (const std::string& operand : given.operands) {
    paths.push_back(operand);
    for (const std::string_view word : words(operand)) paths.emplace_back(word);
  }
  std::erase(paths, "-");
  if (given.has("json") && !given.has("output")) paths.emplace_back("-");
  for (const std::string_view option : words(options)) {
    const std::optional<std::string> path = given.text(option);
    if (!path) continue;
    const FileId id = is_file(*path) ? file_id(*path) : FileId{};
    if (std::ranges::any_of(paths, [&](const std::string& other) {
          return (other == *path && !other.starts_with("/dev/")) || (id != FileId{} && id == file_id(other));
        }))
      return Problem{"bad usage",
                     fmt::format("--{} would overwrite {}", option, *path == "-" ? "another output on stdout" : *path),
                     "name another file"};
    paths.push_back(*path);
    if (std::optional<Problem> problem = *path == "-" ? std::nullopt : check_writable(*path)) return problem;
  }
  return std::nullopt;
}

int deliver_outputs(const Given& given, const Outputs& outputs, const std::string& usual, int status) {
  std::optional<std::string> instead;
  const auto write = [&](const std::string& path, const std::string& text) {
    const std::optional<Problem> problem = write_file(path, text);
    if (problem) status = complain(*problem, exit_measuring_failed);
    return !problem;
  };
  for (const auto& [option, make] : outputs) {
    if (given.text(option) == "-") {
      instead = make();
    } else if (given.has(option)) {
      write(given.text(option).value(), make());
    }
  }
  const std::string& text = instead ? *instead : usual;
  const std::string path = given.text("output").value_or("-");
  return path != "-" && write(path, text) ? status : print(text, status);
}

}  // namespace whystall
