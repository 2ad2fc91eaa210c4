// The fields of an instruction's word.
#pragma once

#include "isa/instruction.hpp"

namespace whystall::arm64 {

constexpr u32 bits(u32 word, unsigned low, unsigned count) { return word >> low & ((1U << count) - 1); }
constexpr bool bit(u32 word, unsigned at) { return bits(word, at, 1) != 0; }
constexpr std::int32_t signed_bits(u32 word, unsigned low, unsigned count) {
  return static_cast<std::int32_t>(sign_extend(bits(word, low, count), count));
}

// A register field. Number 31 is the zero register, except where it is the stack pointer.
constexpr u8 x_or_sp(u32 word, unsigned low) { return static_cast<u8>(bits(word, low, 5)); }
constexpr u8 x(u32 word, unsigned low) { return bits(word, low, 5) == 31 ? no_register : x_or_sp(word, low); }
constexpr u8 v(u32 word, unsigned low) { return static_cast<u8>(first_vector_register + bits(word, low, 5)); }

}  // namespace whystall::arm64
