// perf's --control: commands come on one descriptor, and are acknowledged on another.
#pragma once

#include <string>
#include <vector>

#include "base/handles.hpp"

namespace whystall {

class Control {
 public:
  // `fd:COMMANDS[,ANSWERS]` or `fifo:COMMANDS[,ANSWERS]`.
  static Expected<Control> open(std::string_view spelling);

  // Empty once the other end has closed it.
  [[nodiscard]] std::vector<int> descriptors() const;
  // The whole commands that have arrived. It never blocks.
  std::vector<std::string> take();
  void acknowledge() const;

 private:
  Control() = default;

  Descriptor commands_;
  Descriptor answers_;
  std::string partial_;
};

}  // namespace whystall
