#include <fmt/core.h>

#include <cmath>

#include "base/strings.hpp"
#include "base/text.hpp"
#include "export/folded_stacks.hpp"

namespace whystall {

std::string folded_stacks(const Result& result) {
  std::string text;
  for (const Stack& stack : result.stacks) {
    // The format has no escapes.
    for (const std::string& frame : stack.frames) text += replace_all(printable(frame), ";", ":") + ';';
    text += fmt::format("[{}] {:.0f}\n", name(stack.cause), std::ceil(stack.seconds * 1e6));
  }
  return text;
}

}  // namespace whystall
