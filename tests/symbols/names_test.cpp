#include "symbols/names.hpp"

#include <gtest/gtest.h>

#include "symbols/perf_map.hpp"

namespace whystall {
namespace {

TEST(FunctionNames, KeepScopesAndDropTheRest) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"memcpy", "memcpy"},
      {"_ZNK5TableIiE4findEi", "Table::find"},
      {"_ZNK5TableIiE4findEi.cold", "Table::find"},
      {"_Z3maxIiET_S0_S0_", "max"},
      {"_ZN12_GLOBAL__N_14workEv", "work"},
      {"_ZNSt6vectorIiSaIiEEixEm", "std::vector::operator[]"},
      {"_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<"},
      {"_Znwm", "operator new"},
      {"_ZZ4mainENKUliE_clEi", "main::{lambda#1}::operator()"},
      {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
      {"_Znot_mangled", "_Znot_mangled"}};
  for (const auto& [symbol, expected] : cases) EXPECT_EQ(plain_function_name(symbol), expected);
}

TEST(PerfMap, LaterCodeReplacesWhatItOverlaps) {
  const PerfMap map{
      "1000 100 old\r\nnonsense\n2000 10 kept\n0x1080 0x100 LazyCompile:*new one \n3000 ffffffffffffffff wraps\n"};
  const auto name_at = [&](u64 address) {
    return map.function_at(address) != nullptr ? map.function_at(address)->name : "";
  };
  EXPECT_EQ(name_at(0x1000), "");
  EXPECT_EQ(name_at(0x117F), "LazyCompile:*new one");
  EXPECT_EQ(name_at(0x200F), "kept");
  EXPECT_EQ(name_at(0x2010), "");
  EXPECT_EQ(name_at(0x3000), "");
}

}  // namespace
}  // namespace whystall
