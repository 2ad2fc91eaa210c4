#include "analyse/data/layouts.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "simulate/caches.hpp"

namespace whystall {
namespace {

u64 rounded_up(u64 bytes, u64 unit) { return (bytes + unit - 1) / unit * unit; }

void place(PlacedField field, u64 alignment, NewLayout& layout) {
  field.offset = rounded_up(layout.bytes, alignment);
  layout.bytes = field.offset + field.bytes;
  layout.fields.push_back(std::move(field));
}

std::vector<std::size_t> declared_order(std::span<const PlacedField> fields) {
  std::vector<std::size_t> order(fields.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// As a compiler would lay them out.
NewLayout in_order(std::string change, const DataLayout& type, std::span<const PlacedField> fields,
                   std::span<const std::size_t> order) {
  NewLayout layout{std::move(change)};
  u64 alignment = 1;
  for (const std::size_t i : order) {
    place(fields[i], type.fields[i].alignment, layout);
    alignment = std::max(alignment, type.fields[i].alignment);
  }
  layout.bytes = rounded_up(layout.bytes, alignment);
  return layout;
}

// Within each rank, the most strictly aligned come first, which leaves no holes. A negative rank is left out.
NewLayout by_rank(std::string change, const DataLayout& type, std::span<const PlacedField> fields, auto rank_of) {
  std::vector<std::size_t> order = declared_order(fields);
  std::erase_if(order, [&](std::size_t i) { return rank_of(fields[i]) < 0; });
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) {
    return std::pair{rank_of(fields[i]), type.fields[i].alignment};
  });
  return in_order(std::move(change), type, fields, order);
}

}  // namespace

NewLayout split_layout(const DataLayout& type, std::span<const PlacedField> fields) {
  return by_rank("split", type, fields, [](const PlacedField& each) { return each.is_hot ? 0 : -1; });
}

NewLayout hot_first_layout(const DataLayout& type, std::span<const PlacedField> fields) {
  return by_rank("reorder", type, fields, [](const PlacedField& each) { return each.is_hot ? 1 : 0; });
}

NewLayout packed_layout(const DataLayout& type, std::span<const PlacedField> fields) {
  // Room that the fields do not explain was asked for, as by `alignas`, and no order removes it.
  if (in_order("reorder", type, fields, declared_order(fields)).bytes != type.bytes)
    return {"reorder", type.bytes, {fields.begin(), fields.end()}};
  return by_rank("reorder", type, fields, [](const PlacedField& /*any*/) { return 0; });
}

NewLayout padded_layout(const DataLayout& type, std::span<const PlacedField> fields, std::span<const int> owners) {
  NewLayout layout{"pad"};
  int owner = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const bool changes = owners[i] != 0 && owner != 0 && owners[i] != owner;
    layout.bytes = std::max(layout.bytes, fields[i].offset);  // it may have asked for more alignment than its type's
    place(fields[i], std::max(type.fields[i].alignment, changes ? line_bytes : 1), layout);
    if (owners[i] != 0) owner = owners[i];
  }
  layout.bytes = rounded_up(layout.bytes, line_bytes);
  return layout;
}

bool can_rearrange(const DataLayout& type) {
  u64 end = 0;
  return !type.fields.empty() && std::ranges::all_of(type.fields, [&](const DataField& each) {
    return each.offset >= std::exchange(end, each.offset + each.bytes) && each.bytes > 0 &&
           each.bytes % each.alignment == 0 && !each.name.starts_with('(');
  });
}

}  // namespace whystall
