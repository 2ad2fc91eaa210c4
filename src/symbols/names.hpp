#pragma once

#include <string>
#include <string_view>

namespace whystall {

// `Table::find` for the symbol of `Node* Table<int>::find(int) const [clone .cold]`.
std::string plain_function_name(std::string_view symbol);

}  // namespace whystall
