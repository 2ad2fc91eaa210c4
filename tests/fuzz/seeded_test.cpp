#include <gtest/gtest.h>

#include "base/numbers.hpp"
#include "fuzz/targets.hpp"

namespace whystall {
namespace {

[[noreturn]] void run_mutations(const FuzzTarget& target) {
  Dice dice;
  for (int round = 0; round < 1500; ++round) {
    std::string input{target.seed};
    for (u64 edits = dice.below(5); edits > 0 && !input.empty(); --edits) {
      const auto at = static_cast<std::size_t>(dice.below(input.size()));
      input.replace(at, static_cast<std::size_t>(dice.below(3)), static_cast<std::size_t>(dice.below(3)),
                    static_cast<char>(dice.below(256)));
    }
    target.run(input);
  }
  std::_Exit(0);
}

TEST(FuzzTargets, SurviveMutatedSeeds) {
  for (const FuzzTarget& target : fuzz_targets())
    EXPECT_EXIT(run_mutations(target), testing::ExitedWithCode(0), "") << target.name;
}

}  // namespace
}  // namespace whystall
