#include "analyse/data/layouts.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace whystall {
namespace {

struct SampleRecord {
  DataLayout type;
  std::vector<PlacedField> fields;
};

// Scalars of these sizes, named a, b, c and so on, and placed as a compiler would. A negative size is a hot field.
SampleRecord record_of_sizes(const std::vector<int>& sizes) {
  SampleRecord record;
  u64 alignment = 1;
  for (const int size : sizes) {
    const auto bytes = static_cast<u64>(std::abs(size));
    const u64 offset = (record.type.bytes + bytes - 1) / bytes * bytes;
    const std::string name(1, static_cast<char>('a' + record.fields.size()));
    record.type.fields.push_back({name, "", offset, bytes, bytes});
    record.fields.push_back({name, "", offset, bytes, size < 0});
    record.type.bytes = offset + bytes;
    alignment = std::max(alignment, bytes);
  }
  record.type.bytes = (record.type.bytes + alignment - 1) / alignment * alignment;
  return record;
}

std::string offsets_text(const NewLayout& layout) {
  std::string text;
  for (const PlacedField& each : layout.fields) text += fmt::format("{}{} ", each.name, each.offset);
  return text + std::to_string(layout.bytes);
}

TEST(Layouts, EachChangeByHand) {
  const auto [type, fields] = record_of_sizes({-1, 8, 2, -8, 1});
  EXPECT_EQ(type.bytes, 40U);
  EXPECT_EQ(offsets_text(packed_layout(type, fields)), "b0 d8 c16 a18 e19 24");
  EXPECT_EQ(offsets_text(split_layout(type, fields)), "d0 a8 16");
  EXPECT_EQ(offsets_text(hot_first_layout(type, fields)), "d0 a8 b16 c24 e26 32");
  EXPECT_EQ(offsets_text(padded_layout(type, fields, std::array{1, 0, 1, 2, 0})), "a0 b8 c16 d64 e72 128");
}

TEST(Layouts, AlignmentThatWasAskedForIsNoHole) {
  SampleRecord record = record_of_sizes({1, 8, 1});
  record.type.bytes = 64;
  EXPECT_EQ(offsets_text(packed_layout(record.type, record.fields)), "a0 b8 c16 64");
}

TEST(Layouts, PackingKeepsEveryFieldAlignedAndNeverGrows) {
  EXPECT_TRUE(rc::check([] {
    const auto [type, fields] =
        record_of_sizes(*rc::gen::container<std::vector<int>>(9, rc::gen::element(1, -2, 4, -4, 8, 16)));
    const NewLayout packed = packed_layout(type, fields);
    RC_ASSERT(packed.fields.size() == fields.size() && packed.bytes <= type.bytes);
    u64 end = 0;
    for (const PlacedField& each : packed.fields) {
      RC_ASSERT(each.offset == end && each.offset % each.bytes == 0U);
      end += each.bytes;
    }
  }));
}

TEST(Layouts, BitFieldsOpenArraysAndTablePointersStay) {
  EXPECT_TRUE(can_rearrange({"", 8, {{"a", "", 0, 4, 4}, {"b", "", 4, 4, 4}}}));
  EXPECT_FALSE(can_rearrange({"", 4, {{"a", "", 0, 1, 1}, {"b", "", 0, 1, 1}}}));
  EXPECT_FALSE(can_rearrange({"", 4, {{"a", "", 0, 4, 4}, {"b", "", 4, 0, 4}}}));
  EXPECT_FALSE(can_rearrange({"", 16, {{"(vtable)", "", 0, 8, 8}, {"b", "", 8, 8, 8}}}));
}

}  // namespace
}  // namespace whystall
