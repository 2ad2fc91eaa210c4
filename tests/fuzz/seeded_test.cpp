#include <gtest/gtest.h>

#include "base/numbers.hpp"
#include "diagnose/conclude.hpp"
#include "fuzz/data_targets.hpp"
#include "fuzz/targets.hpp"
#include "model/saved.hpp"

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

// A seed that is refused at once would test nothing.
TEST(FuzzTargets, SeedsOfRecordingsReachTheAnalysis) {
  for (const auto& [target, cause] :
       {std::pair{"sampled recordings", Cause::memory}, {"counted recordings", Cause::executing}}) {
    const Expected<Saved> saved =
        parse_saved(std::string{std::ranges::find(fuzz_targets(), target, &FuzzTarget::name)->seed});
    ASSERT_TRUE(saved) << saved.problem().cause;
    EXPECT_EQ(conclude(std::get<Recording>(*saved)).verdict.cause, cause) << target;
  }
}

TEST(FuzzTargets, CircularTypesLoseOnlyTheirOwnFields) {
  const std::vector<std::string> names =
      names_with_dwarf(std::ranges::find(fuzz_targets(), "DWARF", &FuzzTarget::name)->seed);
  EXPECT_EQ(names, (std::vector<std::string>{"p next", "p->next key", "q ", "r ", "u "}));
}

TEST(FuzzTargets, SurviveMutatedSeeds) {
  for (const FuzzTarget& target : fuzz_targets())
    EXPECT_EXIT(run_mutations(target), testing::ExitedWithCode(0), "") << target.name;
}

}  // namespace
}  // namespace whystall
