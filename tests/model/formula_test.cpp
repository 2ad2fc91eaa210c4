#include "model/formula.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

namespace whystall {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// a is 2, b is 3, and nothing else is known.
Formula::Values values_for(const Formula& formula) {
  return [&formula](std::size_t name) -> std::optional<double> {
    const std::string& text = formula.names()[name];
    return text == "a" || text == "b" ? std::optional{text == "a" ? 2.0 : 3.0} : std::nullopt;
  };
}

std::optional<double> value_of(std::string_view text) {
  const Expected<Formula> formula = Formula::parse(text);
  if (!formula) ADD_FAILURE() << text << ": " << formula.problem().cause;
  return formula ? formula->evaluate(values_for(*formula)) : std::nullopt;
}

std::string fault_in(std::string_view text) {
  const Expected<Formula> formula = Formula::parse(text);
  return formula ? "" : formula.problem().cause;
}

TEST(Formula, ReadsEachDialect) {
  EXPECT_EQ(value_of("100 * ( a / ( ( 4 ) * b + 4 ) )"), 12.5);
  EXPECT_EQ(value_of("a if b > = 3 else 7"), 2);
  EXPECT_EQ(value_of("d_ratio(a, b - 3) + max(a, b) * 1e1"), 30);
  EXPECT_EQ(value_of("a > 0.1 & (b < 1 | b == 0x3)"), 1);
  EXPECT_THAT(Formula::parse(R"(cpu@UOPS.ANY\,cmask\=1@ / topdown\-fe\-bound + #SMT_on)")->names(),
              ElementsAre("cpu/UOPS.ANY,cmask=1/", "topdown-fe-bound", "#SMT_on"));
}

TEST(Formula, HasNoValueWhereOneWouldBeMadeUp) {
  EXPECT_EQ(value_of("a / (b - 3)"), std::nullopt);
  EXPECT_EQ(value_of("a + other"), std::nullopt);
  EXPECT_EQ(value_of("a > 1 | other > 1"), 1);
  EXPECT_EQ(value_of("a > 1 & other > 1"), std::nullopt);
}

TEST(Formula, NeedsOnlyTheBranchThatIsTaken) {
  const Expected<Formula> formula = Formula::parse("x if a > b else y");
  EXPECT_THAT(formula->needed(values_for(*formula)), ElementsAre(3));
}

TEST(Formula, NamesItsFaults) {
  EXPECT_THAT(fault_in("a * (b + 1"), HasSubstr("')' is missing at character 11"));
  EXPECT_THAT(fault_in("a b"), HasSubstr("an operator is missing"));
  EXPECT_THAT(fault_in("cos(a)"), HasSubstr("no function 'cos'"));
  EXPECT_THAT(fault_in(std::string(1000, '(')), HasSubstr("deeper than the limit"));
  EXPECT_THAT(fault_in(std::string(formula_size_limit + 1, '1')), HasSubstr("longer than the limit"));
}

struct Written {
  std::string text;
  double value = 0;
  int binding = 3;  // 0 for a choice, 1 for a sum, 2 for a product

  [[nodiscard]] std::string within(int least) const { return binding < least ? fmt::format("({})", text) : text; }
};

// A formula with only the brackets that it needs, and its value.
Written random_formula(int depth) {
  const int kind = *rc::gen::resize(100, rc::gen::inRange(0, depth == 0 ? 2 : 8));
  if (kind == 0) return {"a", 2};
  if (const int number = *rc::gen::inRange(0, 9); kind == 1) return {std::to_string(number), number * 1.0};
  const Written x = random_formula(depth - 1);
  const Written y = random_formula(depth - 1);
  switch (kind) {
    case 2: return {fmt::format("{} + {}", x.within(1), y.within(2)), x.value + y.value, 1};
    case 3: return {fmt::format("{}-{}", x.within(1), y.within(2)), x.value - y.value, 1};
    case 4: return {fmt::format("{} * -{}", x.within(2), y.within(3)), x.value * -y.value, 2};
    case 5: return {fmt::format("{} / 4", x.within(2)), x.value / 4, 2};
    case 6: return {fmt::format("min({}, {})", x.text, y.text), std::min(x.value, y.value)};
    default:
      return {fmt::format("{} if {} < b else {}", x.within(1), y.within(1), y.text), y.value < 3 ? x.value : y.value,
              0};
  }
}

RC_GTEST_PROP(Formula, GivesTheValueOfWhatWasWritten, ()) {
  const Written written = random_formula(4);
  RC_ASSERT(value_of(written.text) == written.value);
}

}  // namespace
}  // namespace whystall
