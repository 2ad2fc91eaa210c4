#include "diagnose/diagnoses.hpp"

#include <gmock/gmock.h>

#include "data/diagnoses.hpp"
#include "diagnose/merge.hpp"
#include "diagnose/outcomes.hpp"
#include "diagnose/wording.hpp"
#include "export/terminal.hpp"
#include "model/result_document.hpp"
#include "model/saved.hpp"

namespace whystall {
namespace {

Diagnosis promising(const std::string& mechanism, Cause cause, double percent, std::optional<u32> overlaps = {}) {
  return {.mechanism = mechanism,
          .cause = cause,
          .frame = {"work", "/src/work.c", 7},
          .module = "/bin/work",
          .source = "a[i] += b[j];",
          .seconds = 1,
          .evidence = {{"cycles", 31.5}},
          .seen = "Seen.",
          .fix = "Fix " + mechanism + ".",
          .gain = Gain{percent, percent - 2, percent + 4, percent / 100},
          .overlaps = overlaps};
}

Result second_with(std::vector<Diagnosis> diagnoses) {
  Result result;
  result.verdict = {"Memory.", "memory", Cause::memory};
  result.time = {1, 1};
  result.breakdown = {{"memory", 1, {}, 100, 1}};
  result.diagnoses = std::move(diagnoses);
  return result;
}

TEST(Diagnoses, TheCountersWithdrawAGainThatTheyLeaveNoRoomFor) {
  std::vector<Diagnosis> found{promising("unpredictable-branch", Cause::branch, 40),
                               promising("strided", Cause::memory, 30, 0), promising("small-calls", Cause::kernel, 20),
                               promising("tlb", Cause::memory, 10, 1)};
  const auto node = [](const char* name, double percent) {
    return Node{.name = name, .parent = {}, .percent = percent, .margin = {}, .unit = "%"};
  };
  check_against_counters(
      found, {node("Bad_Speculation", 3), node("Frontend_Bound", 2), node("Backend_Bound", 45), node("Retiring", 50)},
      {1, 1});
  ASSERT_EQ(found.size(), 4U);
  EXPECT_EQ(found[0].mechanism + found[1].mechanism + found[2].mechanism, "stridedsmall-callstlb");
  EXPECT_EQ(found[0].overlaps, std::nullopt);
  EXPECT_EQ(found[2].overlaps, 0U);
  EXPECT_FALSE(found[3].gain);
  EXPECT_THAT(found[3].contradiction, testing::HasSubstr("at most 5% of the time to branch"));
  EXPECT_THAT(terminal_report(second_with(found), {}), testing::Not(testing::HasSubstr("unpredictable-branch")));
  EXPECT_THAT(terminal_report(second_with(found), {.verbose = true}),
              testing::HasSubstr("4. Doubtful (unpredictable-branch)"));
}

TEST(Diagnoses, TheReportOpensWithThoseThatMatter) {
  const Result result = second_with({promising("strided", Cause::memory, 48), promising("tlb", Cause::memory, 9, 0),
                                     promising("division", Cause::arithmetic, 2.9)});
  EXPECT_THAT(terminal_report(result, {}), testing::StartsWith(R"(Memory.

1. About 48% less CPU time (46-52), strided:
   Fix strided.
   work.c:7  work
   | a[i] += b[j];
   Seen.

2. About 9% less CPU time (7-13), tlb:
   Fix tlb.
   work.c:7  work
   | a[i] += b[j];
   Seen.
   It saves some of the same time as 1: their gains do not add up.

  Of the)"));
}

TEST(Diagnoses, SurviveSaving) {
  const std::string document =
      result_document(second_with({promising("strided", Cause::memory, 48), promising("tlb", Cause::memory, 9, 0)}));
  const Result read = std::get<Result>(*parse_saved(document));
  EXPECT_EQ(read.diagnoses.at(0).evidence.at("cycles"), 31.5);
  EXPECT_EQ(result_document(read), document);
}

TEST(Diagnoses, AMergeWeighsThemByTime) {
  Merger merger;
  merger.add(second_with({promising("strided", Cause::memory, 40), promising("tlb", Cause::memory, 10, 0)}), "a");
  merger.add(second_with({promising("division", Cause::arithmetic, 90), promising("strided", Cause::memory, 8)}), "b");
  const std::vector<Diagnosis> all = merger.finish().diagnoses;
  ASSERT_EQ(all.size(), 3U);
  EXPECT_DOUBLE_EQ(all[0].promised_percent(), 45);
  EXPECT_DOUBLE_EQ(all[1].promised_percent(), 24);
  EXPECT_DOUBLE_EQ(all[1].gain.value_or(Gain{}).high, 28);
  EXPECT_EQ(all[2].overlaps, 1U);
}

TEST(Outcomes, OnlyWhatWasResolvedIsPromisedAndOverlapsCountOnce) {
  const Contender first{
      .name = "a",
      .time = {1, 1},
      .profile = second_with({promising("strided", Cause::memory, 48), promising("division", Cause::arithmetic, 20),
                              promising("tlb", Cause::memory, 12, 0)})};
  Contender second{
      .name = "b", .time = {0.5, 0.5}, .profile = second_with({promising("division", Cause::arithmetic, 40)})};
  add_outcomes(first, second);
  ASSERT_EQ(second.outcomes.size(), 3U);
  EXPECT_TRUE(second.outcomes[0].is_resolved && !second.outcomes[1].is_resolved && second.outcomes[2].is_resolved);
  EXPECT_DOUBLE_EQ(second.outcomes[1].left_percent, 20);
  EXPECT_DOUBLE_EQ(second.promised.value_or(Gain{}).percent, 48);
  EXPECT_EQ(second.gained_percent, 50);
}

TEST(Outcomes, AResultWithoutDiagnosesResolvesNothingByItself) {
  const Contender first{.name = "a", .time = {1, 1}, .profile = second_with({promising("strided", Cause::memory, 48)})};
  Contender second{.name = "b", .time = {1, 1}, .profile = second_with({})};
  add_outcomes(first, second);
  EXPECT_TRUE(second.outcomes.empty());
}

std::string fix_in(std::string_view language, const Candidate& candidate) {
  Diagnosis diagnosis;
  put_into_words(candidate, language, diagnosis);
  return diagnosis.fix;
}

TEST(Wording, FitsTheLanguage) {
  const Candidate aliasing{.mechanism = "scalar-loop", .variant = "aliasing", .evidence = {{"lanes", 4}}};
  EXPECT_THAT(fix_in("c", aliasing), testing::HasSubstr("with restrict"));
  EXPECT_THAT(fix_in("c++", aliasing), testing::HasSubstr("with __restrict"));
  EXPECT_THAT(fix_in("fortran", aliasing), testing::HasSubstr("contiguous"));
  for (const Record& row : parse_records(data::diagnoses)) {
    const Candidate any{.mechanism = value_of(row, "mechanism"),
                        .variant = value_of(row, "variant"),
                        .evidence = {{"lanes", 4}, {"prefetch_distance", 8}, {"access_bytes", 8}}};
    for (const char* language : {"jit", "interpreted", "go"})
      EXPECT_THAT(fix_in(language, any),
                  testing::Not(testing::ContainsRegex("restrict|pragma|__builtin|alignas|madvise|-march|-flto")));
  }
}

TEST(Origin, ReadsTheProducersFlags) {
  const Origin plain{"c", true, "GNU C17 12.2.0 -mtune=generic -march=x86-64 -g -fasynchronous-unwind-tables"};
  EXPECT_EQ(plain.level(), "-O0");
  EXPECT_TRUE(plain.lacks_march());
  const Origin tuned{"c", true, "GNU C17 12.2.0 -march=x86-64 -mavx2 -g -O0 -O3"};
  EXPECT_EQ(tuned.level(), "-O3");
  EXPECT_FALSE(tuned.lacks_march());
  for (const char* silent : {"Debian clang version 14.0.6", "GNU C17 12.2.0", "clang LLVM (rustc version 1.63.0)", ""})
    EXPECT_EQ((Origin{"c", true, silent}.level()), std::nullopt) << silent;
}

TEST(LoopNests, CodeAfterAnInnerLoopIsTheOuterLoops) {
  const auto at = [](u64 offset) { return code_address(1, offset); };
  const LoopNests nests{joined_loops({{at(10), at(90)}, {at(20), at(40)}})};
  EXPECT_EQ(nests.loop_of(at(9)), std::nullopt);
  EXPECT_EQ(nests.loop_of(at(40)), at(20));
  EXPECT_EQ(nests.loop_of(at(41)), at(10));
  EXPECT_EQ(nests.loop_of(at(91)), std::nullopt);
}

}  // namespace
}  // namespace whystall
