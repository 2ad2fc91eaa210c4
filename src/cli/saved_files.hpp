#pragma once

#include "model/result.hpp"

namespace whystall {

// Reads what `--save` or `--record` wrote. A recording is analysed afresh.
// `skipped` are the keys of a saved result that the caller has no use for.
Expected<Result> read_result(const std::string& path, std::string_view skipped = {});

}  // namespace whystall
