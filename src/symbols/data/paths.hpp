// From a variable and an offset to the element and the field there.
#pragma once

#include "symbols/data/types.hpp"

namespace whystall {

// Data that an address is counted from.
struct Referent {
  enum class Form : u8 { object, reference, pointer };

  std::string name;  // empty if only the type is known
  TypeId type{};     // of the data, not of a pointer to it
  Form form = Form::object;
  bool is_own = true;  // the name is not a library's
  int depth = 0;       // the pointers that were followed to get here
  u64 bytes = 0;       // of a global
};

// An access, at its offset plus any multiple of its step.
struct Stretch {
  i64 offset = 0;
  u64 step = 0;
  u64 bytes = 0;
};

struct Reached {
  // How much is known. A cast is believed if it tells more.
  enum class Fit : u8 { name, type, element, field };

  Referent in;  // the record, or the array with the type of its elements
  Fit fit = Fit::name;
  std::vector<std::string> fields{};
  std::optional<u64> offset{};  // in the record
  std::string field_type{};
  std::optional<Referent> points_to{};  // if a pointer is what is accessed
};

// Nothing if the access lies outside an object.
std::optional<Reached> reach_into(DataTypes& types, Language language, const Referent& from, Stretch access);

}  // namespace whystall
