#pragma once

#include "base/files.hpp"
#include "model/saved.hpp"

namespace whystall {

// One of tests/recordings.
inline Recording recorded(const std::string& name) {
  return std::get<Recording>(*parse_saved(*read_file(WHYSTALL_RECORDINGS "/" + name + ".whystall")));
}

}  // namespace whystall
