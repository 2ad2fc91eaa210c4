// Classifies by mask, since Capstone 4 knows neither LSE atomics, pointer authentication nor SVE. Capstone only prints.
#include <capstone/capstone.h>
#include <fmt/core.h>

#include <numeric>

#include "base/shared_library.hpp"
#include "isa/arm64/fields.hpp"
#include "isa/decoder.hpp"

namespace whystall {
namespace arm64 {
namespace {

constexpr u8 link_register = 30;
// Conditions 0-15 test the flags. These test a register: as a whole, or one bit of it.
constexpr u8 if_zero = 16;        // + 1 for not zero, + 2 for 64 bits
constexpr u8 if_bit_clear = 128;  // + 64 for set, + the bit's number

void compute(Instruction& out, Work work, u8 result, std::initializer_list<u8> inputs) {
  out.work = work;
  out.writes.add(result);
  for (const u8 id : inputs) out.reads.add(id);
}

void sets_flags_if(bool sets, Instruction& out) {
  if (sets) out.writes.add(flags_register);
  out.fuses = sets && out.writes.ids[0] == flags_register;
}

void branch(Instruction& out, Flow flow, std::int32_t words) {
  out.flow = flow;
  out.target = 4 * words;
}

void access(Instruction& out, u32 w, bool loads, u32 size, u8 data) {
  out.work = Work::move;
  out.memory.base = x_or_sp(w, 5);
  out.memory.size = static_cast<u8>(size);
  (loads ? out.memory.reads : out.memory.writes) = true;
  if (loads) {
    out.writes.add(data);
  } else {
    out.reads.add(data);
  }
}

// Returns the operand's size in bytes.
std::int32_t single_access(u32 w, Instruction& out) {
  const bool vector = bit(w, 26);
  const u32 opc = bits(w, 22, 2);
  const u32 size = vector && opc >= 2 ? 16 : 1U << bits(w, 30, 2);
  const bool prefetch = !vector && size == 8 && opc == 2;
  access(out, w, vector ? bit(w, 22) : opc != 0, size, vector ? v(w, 0) : x(w, 0));
  if (prefetch) {
    out.work = Work::prefetch;
    out.writes = {};
  }
  return static_cast<std::int32_t>(size);
}

void register_offset(u32 w, Instruction& out) {
  const std::int32_t size = single_access(w, out);
  out.memory.index = x(w, 16);
  out.memory.scale = static_cast<u8>(bit(w, 12) ? size : 1);
  if (!bit(w, 13))
    out.memory.extension = bit(w, 15) ? MemoryOperand::Extension::signed_32 : MemoryOperand::Extension::unsigned_32;
}

void unscaled_offset(u32 w, Instruction& out) {
  single_access(w, out);
  out.memory.advances_base = bit(w, 10);
  if (bits(w, 10, 2) != 1) out.memory.displacement = signed_bits(w, 12, 9);
}

void pair_access(u32 w, Instruction& out) {
  const bool vector = bit(w, 26);
  const u32 size = vector ? 4U << bits(w, 30, 2) : 4U << bits(w, 31, 1);
  access(out, w, bit(w, 22), 2 * size, vector ? v(w, 0) : x(w, 0));
  access(out, w, bit(w, 22), 2 * size, vector ? v(w, 10) : x(w, 10));
  out.memory.advances_base = bit(w, 23);
  if (bits(w, 23, 2) != 1) out.memory.displacement = signed_bits(w, 15, 7) * static_cast<std::int32_t>(size);
}

void atomic(u32 w, Instruction& out, u8 result, u8 input) {
  access(out, w, true, 1U << bits(w, 30, 2), result);
  access(out, w, false, 1U << bits(w, 30, 2), input);
  out.work = Work::locked;
}

void exclusive_or_ordered(u32 w, Instruction& out) {
  const bool compare_and_swap = bit(w, 21) && (bit(w, 23) || !bit(w, 31));
  if (compare_and_swap) return atomic(w, out, x(w, 16), x(w, 0));
  access(out, w, bit(w, 22), 1U << bits(w, 30, 2), x(w, 0));
  if (bit(w, 23)) return;  // load-acquire and store-release
  out.work = Work::locked;
  if (!bit(w, 22)) out.writes.add(x(w, 16));
}

void literal_load(u32 w, Instruction& out) {
  access(out, w, true, 8, bit(w, 26) ? v(w, 0) : x(w, 0));
  out.memory.from = MemoryOperand::Base::instruction;
  out.memory.base = no_register;
  out.memory.displacement = 4 * signed_bits(w, 5, 19);
}

// The base register is near the address; the rest depends on the vector length or on a vector of offsets.
void sve_access(u32 w, Instruction& out) {
  access(out, w, bits(w, 29, 2) != 3, 16, v(w, 0));
  const bool contiguous_load = bits(w, 29, 2) == 1;
  const bool by_register = bits(w, 13, 3) == 2 && bit(w, 29);
  if (by_register) {
    out.memory.index = x(w, 16);
    out.memory.scale = static_cast<u8>(1U << bits(w, 23, 2));
  } else if (!contiguous_load && bits(w, 13, 3) != 7) {
    out.memory.from = MemoryOperand::Base::unknown;
  }
}

void register_branch(u32 w, Instruction& out) {
  constexpr std::array flows{Flow::indirect_jump, Flow::indirect_call, Flow::ret, Flow::trap};
  out.flow = bit(w, 23) ? Flow::trap : flows[bits(w, 21, 2)];
  out.reads.add(out.flow == Flow::ret && bit(w, 11) ? link_register : x(w, 5));
  if (out.flow == Flow::indirect_call) out.writes.add(link_register);
}

void float_conversion(u32 w, Instruction& out) {
  const u32 opcode = bits(w, 16, 3);
  const bool from_integer = opcode == 2 || opcode == 3 || opcode == 7;
  compute(out, Work::floating, from_integer ? v(w, 0) : x(w, 0), {from_integer ? x(w, 5) : v(w, 5)});
}

struct Pattern {
  u32 mask;
  u32 value;
  void (*describe)(u32 word, Instruction& out);
};

// The first match wins.
constexpr auto patterns = std::to_array<Pattern>({
    // Branches and system instructions.
    {0xFC000000, 0x14000000, [](u32 w, Instruction& out) { branch(out, Flow::jump, signed_bits(w, 0, 26)); }},
    {0xFC000000, 0x94000000, [](u32 w, Instruction& out) { branch(out, Flow::call, signed_bits(w, 0, 26)); out.writes.add(link_register); }},
    {0xFF000000, 0x54000000, [](u32 w, Instruction& out) {
       branch(out, Flow::conditional, signed_bits(w, 5, 19));
       out.condition = static_cast<u8>(bits(w, 0, 4));
       out.reads.add(flags_register);
     }},
    {0x7E000000, 0x34000000, [](u32 w, Instruction& out) {
       branch(out, Flow::conditional, signed_bits(w, 5, 19));
       out.condition = static_cast<u8>(if_zero + bits(w, 24, 1) + 2 * bits(w, 31, 1));
       out.reads.add(x(w, 0));
     }},
    {0x7E000000, 0x36000000, [](u32 w, Instruction& out) {
       branch(out, Flow::conditional, signed_bits(w, 5, 14));
       out.condition = static_cast<u8>(if_bit_clear + 64 * bits(w, 24, 1) + 32 * bits(w, 31, 1) + bits(w, 19, 5));
       out.reads.add(x(w, 0));
     }},
    {0xFE1F0000, 0xD61F0000, register_branch},
    {0xFFE0001F, 0xD4000001, [](u32, Instruction& out) { out.flow = Flow::system_call; }},
    {0xFF000000, 0xD4000000, [](u32, Instruction& out) { out.flow = Flow::trap; }},
    {0xFFFFFFFF, 0xD503203F, [](u32, Instruction& out) { out.work = Work::spin; }},  // yield
    {0xFFFFFFFF, 0xD503205F, [](u32, Instruction& out) { out.work = Work::spin; }},  // wfe
    {0xFFFFF09F, 0xD503309F, [](u32, Instruction& out) { out.work = Work::fence; }},  // dsb, dmb, isb, sb
    {0xFFFFFFE0, 0xD50B7420, [](u32 w, Instruction& out) { access(out, w << 5, false, 64, no_register); }},  // dc zva
    {0xFFE00000, 0xD5200000, [](u32 w, Instruction& out) { out.writes.add(x(w, 0)); }},
    {0xFFC00000, 0xD5000000, [](u32, Instruction& out) { out.work = Work::move; }},  // hints, pointer authentication
    // Loads and stores.
    {0x3F000000, 0x08000000, exclusive_or_ordered},
    {0x3B000000, 0x18000000, literal_load},
    {0x3A000000, 0x28000000, pair_access},
    {0x3FFFFC00, 0x38BFC000, [](u32 w, Instruction& out) { access(out, w, true, 1U << bits(w, 30, 2), x(w, 0)); }},  // ldapr
    {0x3F200C00, 0x38200000, [](u32 w, Instruction& out) { atomic(w, out, x(w, 0), x(w, 16)); }},
    {0x3B200C00, 0x38200800, register_offset},
    {0xFF200400, 0xF8200400, [](u32 w, Instruction& out) { access(out, w, true, 8, x(w, 0)); }},  // ldraa, ldrab
    {0x3B200000, 0x38000000, unscaled_offset},
    {0x3F200C00, 0x19000000, unscaled_offset},  // ldapur, stlur
    {0x3B000000, 0x39000000, [](u32 w, Instruction& out) {
       const std::int32_t size = single_access(w, out);
       out.memory.displacement = size * static_cast<std::int32_t>(bits(w, 10, 12));
     }},
    {0xBE000000, 0x0C000000, [](u32 w, Instruction& out) {  // ld1 to st4
       access(out, w, bit(w, 22), 16, v(w, 0));
       out.memory.advances_base = bit(w, 23);
     }},
    // Integer arithmetic with a constant.
    {0x1F000000, 0x10000000, [](u32 w, Instruction& out) { compute(out, Work::simple, x(w, 0), {}); }},
    {0x1F000000, 0x11000000, [](u32 w, Instruction& out) {
       compute(out, Work::simple, bit(w, 29) ? x(w, 0) : x_or_sp(w, 0), {x_or_sp(w, 5)});
       out.adds = true;
       sets_flags_if(bit(w, 29), out);
     }},
    {0x1F800000, 0x12000000, [](u32 w, Instruction& out) {
       compute(out, Work::simple, x(w, 0), {x(w, 5)});
       sets_flags_if(bits(w, 29, 2) == 3, out);
     }},
    {0x1F800000, 0x12800000, [](u32 w, Instruction& out) { compute(out, Work::simple, x(w, 0), {bit(w, 29) ? x(w, 0) : no_register}); }},
    {0x1F800000, 0x13000000, [](u32 w, Instruction& out) { compute(out, Work::simple, x(w, 0), {x(w, 5), bit(w, 29) ? x(w, 0) : no_register}); }},
    {0x1F800000, 0x13800000, [](u32 w, Instruction& out) { compute(out, Work::simple, x(w, 0), {x(w, 5), x(w, 16)}); }},
    // Integer arithmetic on registers.
    {0x7FE0FFE0, 0x2A0003E0, [](u32 w, Instruction& out) { compute(out, Work::move, x(w, 0), {x(w, 16)}); }},
    {0x1E000000, 0x0A000000, [](u32 w, Instruction& out) {
       compute(out, Work::simple, x(w, 0), {x(w, 5), x(w, 16)});
       out.adds = bit(w, 24);
       sets_flags_if(bit(w, 24) ? bit(w, 29) : bits(w, 29, 2) == 3, out);
     }},
    {0x1FE00000, 0x1A400000, [](u32 w, Instruction& out) {  // conditional compare
       compute(out, Work::simple, flags_register, {flags_register, x(w, 5), bit(w, 11) ? no_register : x(w, 16)});
     }},
    {0x1F600000, 0x1A000000, [](u32 w, Instruction& out) {  // add with carry, conditional select
       compute(out, Work::simple, x(w, 0), {flags_register, x(w, 5), x(w, 16)});
       sets_flags_if(bit(w, 29), out);
     }},
    {0x5FE0F800, 0x1AC00800, [](u32 w, Instruction& out) { compute(out, Work::divide, x(w, 0), {x(w, 5), x(w, 16)}); }},
    {0x1FE00000, 0x1AC00000, [](u32 w, Instruction& out) { compute(out, Work::simple, x(w, 0), {x(w, 5), bit(w, 30) ? no_register : x(w, 16)}); }},
    {0x1F000000, 0x1B000000, [](u32 w, Instruction& out) { compute(out, Work::multiply, x(w, 0), {x(w, 5), x(w, 16), x(w, 10)}); }},
    // Scalar floating point.
    {0x5F20FC00, 0x1E200000, float_conversion},
    {0x5F200000, 0x1E000000, float_conversion},
    {0x5F3FFC00, 0x1E21C000, [](u32 w, Instruction& out) { compute(out, Work::divide, v(w, 0), {v(w, 5)}); }},
    {0x5F207C00, 0x1E204000, [](u32 w, Instruction& out) { compute(out, Work::vector, v(w, 0), {v(w, 5)}); }},
    {0x5F203C00, 0x1E202000, [](u32 w, Instruction& out) { compute(out, Work::floating, flags_register, {v(w, 5), v(w, 16)}); }},
    {0x5F201C00, 0x1E201000, [](u32 w, Instruction& out) { compute(out, Work::vector, v(w, 0), {}); }},
    {0x5F200C00, 0x1E200400, [](u32 w, Instruction& out) { compute(out, Work::floating, flags_register, {flags_register, v(w, 5), v(w, 16)}); }},
    {0x5F200C00, 0x1E200C00, [](u32 w, Instruction& out) { compute(out, Work::vector, v(w, 0), {flags_register, v(w, 5), v(w, 16)}); }},
    {0x5F20FC00, 0x1E201800, [](u32 w, Instruction& out) { compute(out, Work::divide, v(w, 0), {v(w, 5), v(w, 16)}); }},
    {0x5F200C00, 0x1E200800, [](u32 w, Instruction& out) { compute(out, Work::floating, v(w, 0), {v(w, 5), v(w, 16)}); }},
    {0x5F000000, 0x1F000000, [](u32 w, Instruction& out) { compute(out, Work::floating, v(w, 0), {v(w, 5), v(w, 16), v(w, 10)}); }},
    // Neon.
    {0xBFA0FC00, 0x2E20FC00, [](u32 w, Instruction& out) { compute(out, Work::divide, v(w, 0), {v(w, 5), v(w, 16)}); }},
    {0xBFBFFC00, 0x2EA1F800, [](u32 w, Instruction& out) { compute(out, Work::divide, v(w, 0), {v(w, 5)}); }},
    {0xBFE0EC00, 0x0E002C00, [](u32 w, Instruction& out) { compute(out, Work::vector, x(w, 0), {v(w, 5)}); }},  // smov, umov
    {0xBFE0EC00, 0x0E000C00, [](u32 w, Instruction& out) { compute(out, Work::vector, v(w, 0), {x(w, 5)}); }},  // dup, ins
    {0x9FF80400, 0x0F000400, [](u32 w, Instruction& out) { compute(out, Work::vector, v(w, 0), {}); }},         // movi
    {0xBF20FC00, 0x0E20CC00, [](u32 w, Instruction& out) { compute(out, Work::floating, v(w, 0), {v(w, 0), v(w, 5), v(w, 16)}); }},  // fmla
    {0x8F200400, 0x0E200400, [](u32 w, Instruction& out) {
       compute(out, bits(w, 14, 2) == 3 ? Work::floating : Work::vector, v(w, 0), {v(w, 5), v(w, 16)});
     }},
    {0x0E000000, 0x0E000000, [](u32 w, Instruction& out) { compute(out, Work::vector, v(w, 0), {v(w, 5)}); }},
    // SVE.
    {0x9E000000, 0x84000000, sve_access},
    {0xFF3EE000, 0x650C8000, [](u32 w, Instruction& out) { compute(out, Work::divide, v(w, 0), {v(w, 0), v(w, 5)}); }},
    {0xFF3FE000, 0x650DA000, [](u32 w, Instruction& out) { compute(out, Work::divide, v(w, 0), {v(w, 5)}); }},
    {0xFF3CE000, 0x04140000, [](u32 w, Instruction& out) { compute(out, Work::divide, v(w, 0), {v(w, 0), v(w, 5)}); }},
    {0xFF20E000, 0x25200000, [](u32 w, Instruction& out) { compute(out, Work::simple, flags_register, {x(w, 5), x(w, 16)}); }},  // while
    {0xFE000000, 0x64000000, [](u32 w, Instruction& out) { compute(out, Work::floating, v(w, 0), {v(w, 5)}); }},
    {0x1E000000, 0x04000000, [](u32, Instruction& out) { out.work = Work::vector; }},
});

std::optional<Instruction> decode(Bytes code) {
  if (code.size() < 4) return std::nullopt;
  const u32 word = load<u32>(code.data());
  const auto* pattern =
      std::ranges::find_if(patterns, [&](const Pattern& each) { return (word & each.mask) == each.value; });
  if (pattern == patterns.end()) return std::nullopt;
  Instruction instruction;
  instruction.length = 4;
  instruction.keep_bytes(code);
  pattern->describe(word, instruction);
  instruction.is_packed =
      (word & 0x9F200400) == 0x0E200400 || (word & 0x1E000000) == 0x04000000;  // Neon's arithmetic, and SVE
  return instruction;
}

bool is_taken(const Instruction& branch, const Registers& registers) {
  const u8 condition = branch.condition;
  const u64 tested = branch.reads.ids[0] < registers.general.size() ? registers.general[branch.reads.ids[0]] : 0;
  if (condition >= if_bit_clear) return (tested >> (condition & 63) & 1) == (condition >> 6 & 1U);
  if (condition >= if_zero)
    return (((condition & 2) != 0 ? tested : static_cast<u32>(tested)) != 0) == ((condition & 1) != 0);
  const auto flag = [&](unsigned at) { return bit(static_cast<u32>(registers.flags), at); };
  const bool not_less = flag(31) == flag(28);
  const std::array holds{
      flag(30), flag(29), flag(31), flag(28), flag(29) && !flag(30), not_less, not_less && !flag(30)};
  return condition >= 14 || holds[condition / 2U] != ((condition & 1) != 0);
}

std::string print(Bytes code, u64 address) {
  if (code.size() < 4) return {};
  std::string text = fmt::format(".inst {:#010x}", load<u32>(code.data()));
  // Linking it would add a third to the start of every command.
  static const Expected<SharedLibrary> library =
      SharedLibrary::load(fmt::format("libcapstone.so.{}", CS_API_MAJOR).c_str(), "libcapstone");
  csh capstone = 0;
  if (!library || WHYSTALL_FUNCTION(*library, cs_open)(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone) != CS_ERR_OK)
    return text;
  cs_insn* found = nullptr;
  if (WHYSTALL_FUNCTION(*library, cs_disasm)(capstone, code.data(), 4, address, 1, &found) == 1) {
    text = fmt::format("{}{}{}", found->mnemonic, found->op_str[0] != 0 ? " " : "", found->op_str);
    WHYSTALL_FUNCTION(*library, cs_free)(found, 1);
  }
  WHYSTALL_FUNCTION(*library, cs_close)(&capstone);
  return text;
}

}  // namespace
}  // namespace arm64

Decoder arm64_decoder() {
  CallingConvention convention{
      .stack_pointer = 31, .frame_pointer = 29, .arguments = {0, 1, 2, 3, 4, 5}, .results = {0, 1}};
  std::iota(convention.by_dwarf.begin(), convention.by_dwarf.end(), 0);
  return {.decode = arm64::decode,
          .length_of_last = [](Bytes code) { return code.size() >= 4 ? std::optional<std::size_t>{4} : std::nullopt; },
          .is_taken = arm64::is_taken,
          .print = arm64::print,
          .assignments = arm64_assignments,
          .convention = convention};
}

}  // namespace whystall
