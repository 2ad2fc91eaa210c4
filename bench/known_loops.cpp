// known_loops         lists loops whose speed is known by construction, each with its IPC
// known_loops NAME    runs one for about a second
// Each is bound by a chain of multiplications, which take 3 cycles on every x86-64 core since Sandy Bridge and Zen.
#include <array>
#include <cstdint>
#include <iostream>
#include <string_view>

namespace {

struct KnownLoop {
  std::string_view name;
  double instructions;  // this and the next are of one iteration
  double multiplications;
  void (*run)(std::uint64_t iterations);
};

#if defined(__x86_64__)
// NOLINTNEXTLINE(cppcoreguidelines-macro-usage): asm takes only string literals
#define LOOP(text)                                                                        \
  [](std::uint64_t left) {                                                                \
    std::uint64_t word = left;                                                            \
    asm volatile("mov $5, %%eax; mov $0x5851F42D, %%ecx; .p2align 6; 1: " text "; jnz 1b" \
                 : [left] "+r"(left), [word] "+m"(word)                                   \
                 :                                                                        \
                 : "rax", "rcx", "rdx", "rsi", "cc");                                     \
  }

const auto loops = std::to_array<KnownLoop>({
    {"counter", 3, 1, LOOP("imul %%rcx, %%rax; dec %[left]")},
    {"long-chain", 10, 8, LOOP(".rept 8; imul %%rcx, %%rax; .endr; dec %[left]")},
    {"side-work", 18, 4,
     LOOP(".rept 4; imul %%rcx, %%rax; mov %[word], %%rdx; xor %%esi, %%esi; nop; .endr; dec %[left]")},
    {"counter-in-memory", 6, 4, LOOP(".rept 4; imul %%rcx, %%rax; .endr; decq %[word]")},
    {"inner-loop", 15, 4, LOOP("mov $4, %%edx; 2: imul %%rcx, %%rax; dec %%edx; jnz 2b; dec %[left]")},
    // Only the generator's value ends it, after 2^29 steps, so nothing in it grows steadily.
    {"no-counter", 5, 2, LOOP("imul %%ecx, %%eax; imul %%ecx, %%eax; nop; cmp $5, %%eax")},
});
#else
const std::array<KnownLoop, 0> loops{};
#endif

}  // namespace

int main(int argc, char** argv) {
  for (const KnownLoop& loop : loops) {
    if (argc == 1) std::cout << loop.name << ' ' << loop.instructions / (3 * loop.multiplications) << '\n';
    if (argc == 2 && loop.name == argv[1]) loop.run(static_cast<std::uint64_t>(1e9 / loop.multiplications));
  }
}
