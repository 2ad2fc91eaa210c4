// Reads what `--save` or `--record` wrote.
#pragma once

#include <variant>

#include "model/recording.hpp"

namespace whystall {

// Also of a compressed file's content.
constexpr std::size_t saved_size_limit = 1024 * mib;

using Saved = std::variant<Result, Recording>;

// A problem's cause says what is wrong, and where. `skipped` are the keys of a result that the caller has no use for.
Expected<Saved> parse_saved(std::string content, std::string_view skipped = {});

}  // namespace whystall
