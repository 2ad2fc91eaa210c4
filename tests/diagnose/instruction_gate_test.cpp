#include "diagnose/instruction_gate.hpp"

#include <gmock/gmock.h>

namespace whystall {
namespace {

Contender running(const std::vector<double>& counts, double margin) {
  Contender contender;
  for (const double value : counts) {
    Count& count = contender.instructions.emplace_back(
        Count{"instructions", value, "", margin > 0 ? CountStatus::estimated : CountStatus::counted});
    count.margin = margin * value;
  }
  return contender;
}

TEST(InstructionGate, FailsOnlyForWhatChanceCannotExplain) {
  struct Case {
    const char* name;
    std::vector<double> first, second;
    double margin, tolerance;
    bool fails;
  };
  const std::vector<Case> cases{
      {"exact counts", {1000, 1000, 1000}, {1005, 1005, 1005}, 0, 0.001, true},
      {"one exact count each", {1000}, {1005}, 0, 0.001, true},
      {"within the tolerance", {1000, 1000, 1000}, {1005, 1005, 1005}, 0, 0.01, false},
      {"fewer", {1000, 1000, 1000}, {900, 900, 900}, 0, 0, false},
      {"steady estimates", {990, 1000, 1010, 1000}, {1090, 1100, 1110, 1100}, 0.07, 0.05, true},
      {"scattered estimates", {800, 1000, 1200, 1000}, {900, 1100, 1300, 1100}, 0.07, 0.05, false},
      {"a bias that runs do not average out", {1000, 1000, 1000}, {1010, 1010, 1010}, 0.07, 0, false},
      {"one estimate each, within its margin", {1000}, {1100}, 0.15, 0.05, false},
      {"one estimate each, beyond it", {1000}, {1500}, 0.15, 0.05, true}};
  for (const Case& each : cases) {
    Comparison comparison{{running(each.first, each.margin), running(each.second, each.margin)}, "", 0, false, "", {}};
    conclude_by_instructions(comparison);
    EXPECT_EQ(longer_than(comparison, each.tolerance).size(), each.fails ? 1 : 0)
        << each.name << ": " << comparison.verdict;
  }
}

TEST(InstructionGate, WarnsOfAnEstimateAgainstACount) {
  Comparison comparison{{running({1000}, 0), running({1100}, 0.05)}, "", 0, false, "", {}};
  conclude_by_instructions(comparison);
  EXPECT_TRUE(has_finding(comparison.findings, "different-counts"));
}

}  // namespace
}  // namespace whystall
