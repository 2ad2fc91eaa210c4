#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/machine.hpp"

namespace whystall {

// The content of a file in /proc or /sys; empty if there is none.
using ReadText = std::function<std::string(const std::string& path)>;

Machine read_machine(const ReadText& read);

// A list such as "0-3,8" or "0-3 8". Nothing if it is malformed or longer than 65,536.
std::optional<std::vector<int>> parse_number_list(std::string_view text);

}  // namespace whystall
