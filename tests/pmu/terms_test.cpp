#include "pmu/events/terms.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace whystall {
namespace {

Pmu amd_core() {
  Pmu pmu;
  pmu.formats = {*parse_format("event", "config:0-7,32-35"), *parse_format("umask", "config:8-15"),
                 *parse_format("inv", "config:23"), *parse_format("extra", "config1:0-15")};
  return pmu;
}

TEST(Terms, AValueFillsEachRangeOfItsField) {
  EXPECT_EQ(*pack(parse_terms("event=0x1a0,umask=30,inv"), amd_core()), (Config{0x1'0080'1EA0}));
  EXPECT_FALSE(pack(parse_terms("umask=0x100"), amd_core()));
}

RC_GTEST_PROP(Terms, GiveBackTheConfigThatTheyCameFrom, (u64 first, u64 second)) {
  for (const Config& config : {Config{first, second}, covered_bits({first, second}, amd_core())})
    RC_ASSERT(*pack(parse_terms(terms_for(config, amd_core())), amd_core()) == config);
}

}  // namespace
}  // namespace whystall
