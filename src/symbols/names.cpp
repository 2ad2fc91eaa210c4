#include "symbols/names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace whystall {
namespace {

std::string demangle(std::string_view symbol) {
  std::string name{symbol};
  if (!symbol.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text{abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                    std::free};
  return text ? text.get() : name;
}

// The length of a piece whose brackets and spaces belong to the name.
std::size_t literal_length(std::string_view rest) {
  if (rest.starts_with("operator()") || rest.starts_with("operator[]")) return 10;
  if (rest.starts_with("operator ")) return 9;
  if (!rest.starts_with("operator")) return 0;
  return std::min(rest.find_first_not_of("<>=-+*/%&|^!~,", 8), rest.size());
}

}  // namespace

std::string plain_function_name(std::string_view symbol) {
  const std::string full = demangle(symbol);
  std::string name;
  int depth = 0;
  for (std::string_view rest = full; !rest.empty();) {
    const std::size_t literal = literal_length(rest);
    const char c = rest[0];
    std::size_t used = std::max<std::size_t>(literal, 1);
    if (constexpr std::string_view anonymous = "(anonymous namespace)::"; rest.starts_with(anonymous)) {
      used = anonymous.size();
    } else if (literal > 0) {
      if (depth == 0) name += rest.substr(0, literal);
    } else if (c == '<' || c == '(' || c == '[') {
      ++depth;
    } else if (c == '>' || c == ')' || c == ']') {
      --depth;
    } else if (depth == 0 && c == ' ') {
      // A space comes before a qualifier, a clone's note or template arguments, or else after the return type.
      const std::size_t word = std::min(rest.find_first_of(" :", 1), rest.size());
      if (rest.substr(0, word) == " const" || rest.starts_with(" &")) {
        used = word;
      } else if (!rest.starts_with(" [") && !rest.starts_with(" <")) {
        name.clear();
      }
    } else if (depth == 0) {
      name += c;
    }
    rest.remove_prefix(used);
  }
  // Rust ends a symbol with a hash.
  if (name.size() > 19 && name.compare(name.size() - 19, 3, "::h") == 0 &&
      name.find_first_not_of("0123456789abcdef", name.size() - 16) == std::string::npos) {
    name.resize(name.size() - 19);
  }
  return name.empty() ? full : name;
}

}  // namespace whystall
