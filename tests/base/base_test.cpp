#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "base/table.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

using Views = std::vector<std::string_view>;

TEST(Text, LinesIgnoreWindowsEndingsAndByteOrderMark) {
  EXPECT_EQ(lines("\xEF\xBB\xBF"
                  "a\r\n\r\nb"),
            (Views{"a", "", "b"}));
  EXPECT_EQ(lines(""), Views{});
}

TEST(Text, FieldMatchesWholeKeys) {
  const std::string_view text = "model name\t: EPYC\nmodel\t\t: 1\nthrottled_usec 42\n";
  EXPECT_EQ(field(text, "model"), "1");
  EXPECT_EQ(field(text, "throttled_usec"), "42");
  EXPECT_EQ(field(text, "throttled"), std::nullopt);
}

TEST(Text, PrintableDisarmsControlsAndKeepsLetters) {
  EXPECT_EQ(printable("a\x1B[31m\tü日\xC2\x9B\xFF\xED\xA0\x80"), "a?[31m ü日?????");
}

TEST(Text, Figures) {
  EXPECT_EQ(format_bytes(410.0 * mib), "410 MiB");
  EXPECT_EQ(format_bytes(1.5 * kib), "1.5 KiB");
  EXPECT_EQ(format_count(1'009'160), "1,009,160");
  EXPECT_EQ(format_seconds(0.0142), "14 ms");
  EXPECT_EQ(shorten("日本語の名前", 8), "日本...");
}

RC_GTEST_PROP(Text, WrappingKeepsEveryCharacterWithinTheWidth, (const std::string& input)) {
  const auto width = *rc::gen::inRange<std::size_t>(2, 40);
  std::string expected = printable(input);
  std::string joined;
  for (const std::string& row : wrap(expected, width)) {
    RC_ASSERT(columns(row) <= width);
    joined += row;
  }
  std::erase(expected, ' ');
  std::erase(joined, ' ');
  RC_ASSERT(joined == expected);
}

TEST(Records, JoinContinuedLinesAndSkipComments) {
  const std::vector<Record> expected{{{"a", "one: two three"}, {"b", ""}}, {{"a", "4"}}};
  EXPECT_EQ(parse_records("# note\na: one: two\n  three\nb:\n\n\na: 4\n"), expected);
}

TEST(Reservoir, KeepsEarlyAndLateItemsAlike) {
  Reservoir<int, 1000> reservoir;
  for (int i = 0; i < 100'000; ++i) reservoir.add(i);
  EXPECT_NEAR(static_cast<double>(std::ranges::count_if(reservoir.items(), [](int i) { return i < 50'000; })), 500, 60);
}

class Files : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(folder.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string folder = testing::TempDir() + "whystall-XXXXXX";
};

TEST_F(Files, WritingKeepsLinksAndPermissionsAndLeavesNoDraft) {
  const std::string target = folder + "/target";
  ASSERT_FALSE(write_file(target, "old"));
  ::chmod(target.c_str(), 0640);
  std::filesystem::create_symlink("target", folder + "/link");
  ASSERT_FALSE(check_writable(folder + "/link"));
  ASSERT_FALSE(write_file(folder + "/link", "new"));
  EXPECT_EQ(read_or_empty(target), "new");
  EXPECT_EQ(std::filesystem::status(target).permissions(), std::filesystem::perms{0640});
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder}, {}), 2);
}

TEST_F(Files, UnwritablePathsNameTheirCause) {
  EXPECT_EQ(check_writable(folder).value_or(Problem{}).error_number, EISDIR);
  EXPECT_EQ(check_writable(folder + "/a/b").value_or(Problem{}).error_number, ENOENT);
  EXPECT_EQ(check_writable("").value_or(Problem{}).error_number, ENOENT);
}

TEST_F(Files, ReadingRefusesPipesAndOversizedFiles) {
  ASSERT_EQ(::mkfifo((folder + "/pipe").c_str(), 0600), 0);
  EXPECT_EQ(read_file(folder + "/pipe").problem().cause, "it is not a regular file");
  ASSERT_FALSE(write_file(folder + "/big", std::string(3000, 'x')));
  EXPECT_EQ(read_file(folder + "/big", 2048).problem().cause, "it is larger than the limit of 2 KiB");
}

}  // namespace
}  // namespace whystall
