#include "isa/flow/value_flow.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace whystall {
namespace {

// Such as `e7 + 8 + 24n`: register 7 at the entry, plus 8, plus any multiple of 24. `l2` is what the third item loaded.
std::string sum_text(const ValueFlow& flow, const Linear& value) {
  std::string text;
  for (const Linear::Term& term : value.terms) {
    const Provenance from = flow.provenance_of(term.unknown);
    const bool by_detail = from.kind == Provenance::Kind::entry || from.kind == Provenance::Kind::address;
    text += fmt::format("{}{}{} + ", term.factor == 1 ? "" : std::to_string(term.factor),
                        "elcmao"[static_cast<int>(from.kind)], by_detail ? from.detail : from.item);
  }
  return text + std::to_string(value.constant) + (value.step == 0 ? "" : fmt::format(" + {}n", value.step));
}

std::string address_in_flow(Bytes code, const Decoder& decoder, u32 item) {
  ValueFlow flow{read_function(code, 4096, decoder)};
  flow.follow_slots([](u32 /*item*/, const Linear& /*address*/) { return false; });
  return sum_text(flow, flow.address_at(item));
}

TEST(ValueFlow, FollowsX86Addresses) {
  struct Case {
    const char* name;
    std::vector<u8> code;
    u32 item;
    const char* expected;
  };
  const std::vector<Case> cases{
      {"1: mov rax, [rdi+8]; add rdi, 24; jne 1",
       {0x48, 0x8B, 0x47, 8, 0x48, 0x83, 0xC7, 24, 0x75, 0xF6},
       0,
       "e7 + 8 + 24n"},
      {"lea rax, [rsi+rsi*2]; mov rax, [rdi+rax*8+16]",
       {0x48, 0x8D, 0x04, 0x76, 0x48, 0x8B, 0x44, 0xC7, 16},
       1,
       "24e6 + e7 + 16"},
      {"mov rax, [rdi]; mov rax, [rax+8]", {0x48, 0x8B, 0x07, 0x48, 0x8B, 0x40, 8}, 1, "l0 + 8"},
      {"1: mov rdi, [rdi+8]; jne 1", {0x48, 0x8B, 0x7F, 8, 0x75, 0xFA}, 0, "m0 + 8"},
      {"mov [rsp-8], rdi; xor edi, edi; mov rax, [rsp-8]; mov rax, [rax]",
       {0x48, 0x89, 0x7C, 0x24, 0xF8, 0x31, 0xFF, 0x48, 0x8B, 0x44, 0x24, 0xF8, 0x48, 0x8B, 0x00},
       3,
       "e7 + 0"},
      {"cmove rdi, rsi; mov rax, [rdi]", {0x48, 0x0F, 0x44, 0xFE, 0x48, 0x8B, 0x07}, 1, "m0 + 0"},
      {"mov eax, edi; mov rax, [rax]", {0x89, 0xF8, 0x48, 0x8B, 0x00}, 1, "o0 + 0"},
      {"call 0; mov rax, [rax]", {0xE8, 0, 0, 0, 0, 0x48, 0x8B, 0x00}, 1, "c0 + 0"},
      {"mov rax, [rip+9]", {0x48, 0x8B, 0x05, 9, 0, 0, 0}, 0, "a4112 + 0"},
  };
  for (const Case& each : cases)
    EXPECT_EQ(address_in_flow(each.code, x86_decoder(), each.item), each.expected) << each.name;
}

TEST(ValueFlow, FollowsArm64Addresses) {
  struct Case {
    const char* name;
    std::vector<u32> code;
    u32 item;
    const char* expected;
  };
  const std::vector<Case> cases{
      {"1: ldr x2, [x0], #24; b.ne 1", {0xF8418402, 0x54FFFFE1}, 0, "e0 + 0 + 24n"},
      {"add x0, x0, x1, lsl #6; ldr x2, [x0, #16]", {0x8B011800, 0xF9400802}, 1, "64e1 + e0 + 16"},
      {"mov x3, #24; madd x0, x1, x3, x0; ldr x2, [x0]", {0xD2800303, 0x9B030020, 0xF9400002}, 2, "e0 + 24e1 + 0"},
      {"stp x0, x1, [sp, #16]; ldr x3, [sp, #24]; ldr x2, [x3]", {0xA90107E0, 0xF9400FE3, 0xF9400062}, 2, "e1 + 0"},
      {"nop; adrp x0, 8192; ldr x2, [x0, #16]", {0xD503201F, 0xB0000000, 0xF9400802}, 2, "a8192 + 16"},
  };
  for (const Case& each : cases) {
    const Bytes code{reinterpret_cast<const u8*>(each.code.data()), 4 * each.code.size()};
    EXPECT_EQ(address_in_flow(code, arm64_decoder(), each.item), each.expected) << each.name;
  }
}

TEST(Linear, WhatIsCommonHoldsForBoth) {
  EXPECT_TRUE(rc::check([](short first, short second, u8 step, short index) {
    const Linear a = linear_of(Unknown{1}) + linear_of(i64{first});
    const Linear b = linear_of(Unknown{1}) + Linear{{}, second, step};
    const Linear common = common_to(a, b).value_or(Linear{});
    const i64 distance = second + i64{index} * step - common.constant;
    RC_ASSERT(common.terms == a.terms && common.constant == first);
    RC_ASSERT((common.step == 0 ? distance : distance % static_cast<i64>(common.step)) == 0);
  }));
  EXPECT_FALSE(common_to(linear_of(Unknown{1}), linear_of(Unknown{2})));
}

}  // namespace
}  // namespace whystall
