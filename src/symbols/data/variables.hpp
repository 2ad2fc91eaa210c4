// A function's variables, and where each is kept as the function runs.
#pragma once

#include "symbols/data/types.hpp"

namespace whystall {

// The part of DWARF's stack machine that addresses are made with. Registers have DWARF's numbers.
struct LocationStep {
  enum class Kind : u8 {
    constant,
    of_register,
    at_entry,
    frame_base,
    caller_stack,
    add,
    subtract,
    multiply,
    shift_left,
    load
  };

  Kind kind = Kind::constant;
  i64 number = 0;
};

using LocationSteps = std::vector<LocationStep>;

struct CodeRange {
  u64 start = 0;
  u64 end = 0;  // may equal `start`: that is the moment before the instruction there
};

// Where a variable, or a piece of one, is during some code.
struct VariablePlace {
  CodeRange range;
  LocationSteps steps{};
  bool is_value = false;  // else the steps give its address
  u64 offset = 0;         // of the piece
  bool is_piece = false;
};

struct LocalVariable {
  std::string name;
  TypeId type{};
  bool is_own = false;  // it is not a library's, the compiler's, or the `this` of an inlined call
  std::vector<CodeRange> scope;
  std::vector<VariablePlace> places;
};

struct FunctionVariables {
  Language language = Language::c;
  LocationSteps frame_base{};
  std::vector<LocalVariable> variables{};  // those of outer scopes first
};

// Only those that could hold data or point to it. A place that takes other operations than ours is left out.
FunctionVariables variables_of(Dwarf_Die function, DataTypes& types);

}  // namespace whystall
