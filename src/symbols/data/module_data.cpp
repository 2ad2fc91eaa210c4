#include "symbols/data/module_data.hpp"

#include "base/text.hpp"
#include "symbols/names.hpp"

namespace whystall {

std::optional<GlobalVariable> ModuleData::global_at(u64 address, u64 user) {
  constexpr std::size_t longest_global_name = 120;
  const Symbol* symbol = symbol_at(address);
  if (symbol == nullptr) return std::nullopt;
  std::optional<Dwarf_Die> die = definitions_.variable(symbol->address, symbol->name, debug_.function_die_at(user));
  const std::string name =
      die && !name_of(*die).empty() ? std::string{name_of(*die)} : plain_function_name(symbol->name);
  const TypeId type = die ? types_.type_of(*die) : TypeId{};
  // The symbol of a Fortran common block starts with its first variable.
  const u64 bytes = types_.at(type).bytes;
  const bool is_block = die && bytes < symbol->size && language_of(*die) == Language::fortran;
  const bool is_whole = bytes == 0 || (!is_block && 2 * bytes > symbol->size);
  return GlobalVariable{shorten(is_whole ? name : plain_function_name(symbol->name), longest_global_name),
                        symbol->address, symbol->size, is_whole ? type : TypeId{}};
}

FunctionVariables ModuleData::variables_at(u64 address) {
  const std::optional<Dwarf_Die> function = debug_.function_die_at(address);
  return function ? variables_of(*function, types_) : FunctionVariables{};
}

TypeId ModuleData::result_at(u64 address) {
  std::optional<Dwarf_Die> function = debug_.function_die_at(address);
  return function ? types_.type_of(*function) : TypeId{};
}

}  // namespace whystall
