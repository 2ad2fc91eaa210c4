// Hot spots, annotations and stacks, on a program that is made up here.
#include <gmock/gmock.h>

#include <cmath>
#include "analyse/details.hpp"
#include "analyse/hotspots.hpp"

namespace whystall {
namespace {

constexpr std::size_t executable = 1;
constexpr std::size_t library = 2;
constexpr CodeAddress in_main = code_address(executable, 0x110);
constexpr CodeAddress in_helper = code_address(executable, 0x300);
constexpr CodeAddress in_memcpy = code_address(library, 0x10);

// `main` calls `work` on line 20, and `helper` is on line 30. `work` is twenty one-byte instructions, two on each of
// the lines from 1 to 10.
Profile small_program() {
  Profile profile;
  profile.instruction_set = InstructionSet::x86_64;
  profile.modules = {{"[unknown]"}, {"/app", ModuleKind::file}, {"/lib/libc.so.6", ModuleKind::file}};
  ModuleCode& app = profile.modules[executable];
  app.functions = {{0x100, {0x100, "main"}}, {0x200, {20, "work"}}, {0x300, {16, "helper"}}};
  app.places[0x110].frames = {{"main", "/a.c", 20}};
  app.places[0x300].frames = {{"helper", "/a.c", 30}};
  for (int i = 0; i < 20; ++i) app.places[0x200 + static_cast<u64>(i)] = {{{"work", "/a.c", 1 + i / 2}}, {{0x90}, 1}};
  for (int line = 1; line <= 30; ++line) app.source["/a.c"][line] = "  line " + std::to_string(line);
  profile.modules[library].functions = {{0, {0x100, "memcpy"}}};
  return profile;
}

CodeAddress in_work(u64 instruction) { return code_address(executable, 0x200 + instruction); }

// The outermost call comes first.
void add_stack(Profile& profile, std::initializer_list<CodeAddress> calls, Activity activity, double seconds) {
  u32 parent = 0;
  for (const CodeAddress call : calls) {
    profile.calls.nodes.push_back({parent, call});
    parent = static_cast<u32>(profile.calls.nodes.size() - 1);
  }
  profile.calls.stacks.push_back({parent, activity, "", seconds});
  profile.seconds[activity] += seconds;
}

Estimate charged(std::initializer_list<std::pair<Blame, double>> shares) {
  Estimate estimate;
  estimate.shares.samples = 1000;
  for (const auto& [blame, amount] : shares) estimate.charges[blame].share = amount;
  return estimate;
}

std::vector<Hotspot> spots_in(const Profile& profile, const Estimate& estimate, const Times& time) {
  CodeMap code{profile};
  return hotspots_of(profile, code, estimate, Structures{profile, {}, estimate, time}, time);
}

TEST(Hotspots, AreByLineAndCauseWithTheLargestFirst) {
  const Profile profile = small_program();
  const Estimate estimate = charged({{{in_work(4), Cause::memory}, 0.3},
                                     {{in_work(5), Cause::memory}, 0.2},
                                     {{in_work(5), Cause::branch}, 0.1},
                                     {{in_work(9), Cause::memory}, 0.4}});
  std::vector<std::tuple<std::string, Cause, long>> found;
  for (const Hotspot& spot : spots_in(profile, estimate, {2, 2})) {
    found.emplace_back(spot.source, spot.cause, std::lround(spot.percent));
    EXPECT_EQ(spot.instruction, "nop");
    EXPECT_DOUBLE_EQ(spot.seconds, spot.percent / 50);
  }
  EXPECT_EQ(found, (decltype(found){
                       {"line 3", Cause::memory, 50}, {"line 5", Cause::memory, 40}, {"line 3", Cause::branch, 10}}));
}

TEST(Hotspots, SmallLinesOfAFunctionBecomeOne) {
  const Profile profile = small_program();
  const std::vector<Hotspot> spots =
      spots_in(profile, charged({{{in_work(0), Cause::l1}, 0.004}, {{in_work(2), Cause::l1}, 0.004}}), {1, 1});
  ASSERT_EQ(spots.size(), 1U);
  EXPECT_TRUE(spots[0].diffuse);
  EXPECT_DOUBLE_EQ(spots[0].seconds, 0.008);
}

TEST(Hotspots, InALibraryNameTheirCallersByTime) {
  Profile profile = small_program();
  add_stack(profile, {in_main, in_memcpy}, Activity::user, 0.25);
  add_stack(profile, {in_main, in_helper, in_memcpy + 64, in_memcpy}, Activity::user, 0.75);
  const Hotspot spot = spots_in(profile, charged({{{in_memcpy, Cause::memory}, 1}}), {1, 1}).at(0);
  EXPECT_EQ(spot.frame.function, "memcpy");
  ASSERT_EQ(spot.callers.size(), 2U);
  EXPECT_EQ(std::pair(spot.callers[0].frame.line, spot.callers[0].percent), std::pair(30, 75.0));
  EXPECT_EQ(std::pair(spot.callers[1].frame.line, spot.callers[1].percent), std::pair(20, 25.0));
}

TEST(Hotspots, KernelTimeGoesToTheCallingLineOnceItIsNotable) {
  Profile profile = small_program();
  add_stack(profile, {in_main, in_helper, in_memcpy}, Activity::page_fault, 0.1);
  EXPECT_TRUE(spots_in(profile, {}, {1, 0.9, 0.1}).empty());
  const Hotspot spot = spots_in(profile, {}, {1, 0.4, 0.6}).at(0);
  EXPECT_EQ(std::tuple(spot.source, spot.observed.situation, spot.observed.call),
            std::tuple("line 30", "page-faults", "memcpy"));
  EXPECT_DOUBLE_EQ(spot.percent, 60);
}

TEST(Annotations, ListWhatIsAroundTheHotPlacesAndMarkTheGaps) {
  const Profile profile = small_program();
  CodeMap code{profile};
  const std::vector<Annotation> annotations = annotations_of(
      code,
      charged(
          {{{in_work(1), Cause::memory}, 0.75}, {{in_work(18), Cause::branch}, 0.24}, {{in_helper, Cause::l1}, 0.01}}),
      2);
  ASSERT_EQ(annotations.size(), 1U);
  std::string assembly;
  for (const AnnotatedLine& line : annotations[0].assembly)
    assembly += std::string{line.follows_gap ? "|" : ""} + (line.seconds.sum() > 0 ? '#' : '.');
  EXPECT_EQ(assembly, ".#.....|.....#.");
  std::string source;
  for (const AnnotatedLine& line : annotations[0].source)
    source += (line.follows_gap ? "| " : "") + std::to_string(line.line) + ' ';
  EXPECT_EQ(source, "1 2 3 4 | 7 8 9 10 11 12 13 ");
  EXPECT_EQ(annotations[0].source[0].seconds[Cause::memory], 1.5);
}

TEST(Stacks, TooManyAreCutAndKeepTheirCallersAndTime) {
  Profile profile = small_program();
  for (u64 i = 0; i < 20'000; ++i) {
    profile.modules[library].functions[0x1000 + i] = {1, std::to_string(i)};
    add_stack(profile, {in_main, code_address(library, 0x1000 + i)}, Activity::system_call, 1);
  }
  add_stack(profile, {in_main, in_memcpy}, Activity::system_call, 5000);
  CodeMap code{profile};
  const std::vector<Stack> stacks = stacks_of(profile, code, {}, {10, 0, 10});
  ASSERT_EQ(stacks.size(), 2U);
  EXPECT_THAT(stacks[0].frames, testing::ElementsAre("main", "[smaller stacks]"));
  EXPECT_THAT(stacks[1].frames, testing::ElementsAre("main", "memcpy"));
  EXPECT_NEAR(stacks[0].seconds, 8, 1e-6);
}

}  // namespace
}  // namespace whystall
