#include "import/paste_numbers.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/numbers.hpp"

namespace whystall {
namespace {

RC_GTEST_PROP(PasteNumbers, AnyLocalesGroupsReadBack, (u32 low, u8 high, bool is_indian)) {
  const u64 value = (u64{high} << 32U | low) + 1'000'000;
  const std::string mark = is_indian ? "," : *rc::gen::element<std::string>(",", ".", "'", " ");
  std::string text = std::to_string(value);
  for (auto at = std::ssize(text) - 3; at > 0; at -= is_indian ? 2 : 3) text.insert(static_cast<std::size_t>(at), mark);
  RC_ASSERT(number_length(text + " cycles") == text.size());
  RC_ASSERT(read_grouped(text).value().value == static_cast<double>(value));
  RC_ASSERT(read_grouped(text).value().unsure_mark == '\0');
}

TEST(PasteNumbers, OnlyOneMarkBeforeThreeDigitsIsUnsure) {
  EXPECT_EQ(read_grouped("1,234").value().unsure_mark, ',');
  for (const char* text : {"0,234", "1234,567", "1.234,567", "1,23"})
    EXPECT_EQ(read_grouped(text).value().point, ',') << text;
  for (const char* text : {"1,23,4", "1.2.3", "1,234.5,6"}) EXPECT_FALSE(read_grouped(text)) << text;
}

}  // namespace
}  // namespace whystall
