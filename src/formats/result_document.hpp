#pragma once

#include "result/result.hpp"

namespace whystall {

// The JSON of docs/result-format.md.
std::string result_document(const Result& result);

}  // namespace whystall
