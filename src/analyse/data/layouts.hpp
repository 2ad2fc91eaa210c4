// Better ways to lay out a record. Each takes its type, and its fields in the same order with the hot ones marked.
#pragma once

#include <span>

#include "model/data.hpp"
#include "model/result_data.hpp"

namespace whystall {

// The hot fields alone.
NewLayout split_layout(const DataLayout& type, std::span<const PlacedField> fields);
// The hot fields first, and as few holes as that allows.
NewLayout hot_first_layout(const DataLayout& type, std::span<const PlacedField> fields);
// As few holes as there can be.
NewLayout packed_layout(const DataLayout& type, std::span<const PlacedField> fields);
// In their order, but with a new cache line wherever the owner changes. `owners` go with the fields; 0 is nobody.
NewLayout padded_layout(const DataLayout& type, std::span<const PlacedField> fields, std::span<const int> owners);

// Bit-fields and flexible arrays cannot be moved about by their sizes, and a base class's table pointer not at all.
bool can_rearrange(const DataLayout& type);

}  // namespace whystall
