#pragma once

#include <string>

namespace whystall {

struct Frame {
  std::string function;
  std::string file{};
  int line = 0;

  bool operator==(const Frame&) const = default;
};

}  // namespace whystall
