// In assembly, so that neither the compiler nor its flags change what is measured. Writes store what the memory
// starts with, since some CPUs drop stores of zeros.
#include "tools/workloads/streams.hpp"

#include <sys/auxv.h>

namespace whystall {

// NOLINTBEGIN(readability-non-const-parameter)
#if defined(__x86_64__)

#define WHYSTALL_STREAM(move, vector, width, body, end)                                           \
  [](u8* to, const u8* from, std::size_t size) {                                                  \
    asm volatile(".irp i,0,1,2,3\n" move " (%1), %%" vector                                       \
                 "\\i\n.endr\n"                                                                   \
                 ".p2align 5\n1:\n.irp i,0,1,2,3\n" body                                          \
                 "\n.endr\n"                                                                      \
                 "add $4*" width ", %0\nadd $4*" width ", %1\nsub $4*" width ", %2\njnz 1b\n" end \
                 : "+r"(to), "+r"(from), "+r"(size)                                               \
                 :                                                                                \
                 : "xmm0", "xmm1", "xmm2", "xmm3", "memory", "cc");                               \
  }
#define WHYSTALL_STREAMS(title, move, stream, vector, width, end)                                                      \
  Streams {                                                                                                            \
    title, WHYSTALL_STREAM(move, vector, width, move " \\i*" width "(%0), %%" vector "\\i", end),                      \
        WHYSTALL_STREAM(move, vector, width, move " %%" vector "\\i, \\i*" width "(%0)", end),                         \
        WHYSTALL_STREAM(move, vector, width,                                                                           \
                        move " \\i*" width "(%1), %%" vector "\\i\n" move " %%" vector "\\i, \\i*" width "(%0)", end), \
        WHYSTALL_STREAM(move, vector, width, stream " %%" vector "\\i, \\i*" width "(%0)", "sfence\n" end)             \
  }

Streams widest_streams() {
  if (__builtin_cpu_supports("avx512f"))
    return WHYSTALL_STREAMS("AVX-512", "vmovaps", "vmovntps", "zmm", "64", "vzeroupper");
  if (__builtin_cpu_supports("avx")) return WHYSTALL_STREAMS("AVX", "vmovaps", "vmovntps", "ymm", "32", "vzeroupper");
  return WHYSTALL_STREAMS("SSE", "movaps", "movntps", "xmm", "16", "");
}

#elif defined(__aarch64__)

#define WHYSTALL_NEON(body)                                                      \
  [](u8* to, const u8* from, std::size_t size) {                                 \
    asm volatile("ldp q0, q1, [%1]\nldp q2, q3, [%1]\n1:\n" body                 \
                 "\nadd %0, %0, #64\nadd %1, %1, #64\nsubs %2, %2, #64\nb.ne 1b" \
                 : "+r"(to), "+r"(from), "+r"(size)                              \
                 :                                                               \
                 : "v0", "v1", "v2", "v3", "memory", "cc");                      \
  }
#define WHYSTALL_SVE(body)                                                                      \
  [](u8* to, const u8* from, std::size_t size) {                                                \
    asm volatile(                                                                               \
        ".arch_extension sve\nptrue p0.b\n.irp i,0,1,2,3\nld1b z\\i\\().b, p0/z, [%1]\n.endr\n" \
        "1:\n.irp i,0,1,2,3\n" body                                                             \
        "\n.endr\n"                                                                             \
        "addvl %0, %0, #4\naddvl %1, %1, #4\naddvl %2, %2, #-4\ncbnz %2, 1b"                    \
        : "+r"(to), "+r"(from), "+r"(size)                                                      \
        :                                                                                       \
        : "v0", "v1", "v2", "v3", "memory");                                                    \
  }

Streams widest_streams() {
  constexpr unsigned long has_sve = 1UL << 22;
  u64 width = 0;
  if ((::getauxval(AT_HWCAP) & has_sve) != 0) asm volatile(".arch_extension sve\nrdvl %0, #1" : "=r"(width));
  if (width > 16 && (width & (width - 1)) == 0) {
    return {"SVE", WHYSTALL_SVE("ld1b z\\i\\().b, p0/z, [%0, #\\i, mul vl]"),
            WHYSTALL_SVE("st1b z\\i\\().b, p0, [%0, #\\i, mul vl]"),
            WHYSTALL_SVE("ld1b z\\i\\().b, p0/z, [%1, #\\i, mul vl]\nst1b z\\i\\().b, p0, [%0, #\\i, mul vl]"),
            WHYSTALL_SVE("stnt1b z\\i\\().b, p0, [%0, #\\i, mul vl]")};
  }
  return {"NEON", WHYSTALL_NEON("ldp q0, q1, [%0]\nldp q2, q3, [%0, #32]"),
          WHYSTALL_NEON("stp q0, q1, [%0]\nstp q2, q3, [%0, #32]"),
          WHYSTALL_NEON("ldp q0, q1, [%1]\nldp q2, q3, [%1, #32]\nstp q0, q1, [%0]\nstp q2, q3, [%0, #32]"),
          WHYSTALL_NEON("stnp q0, q1, [%0]\nstnp q2, q3, [%0, #32]")};
}

#else

Streams widest_streams() {
  static constexpr auto words = [](const u8* start) { return reinterpret_cast<volatile u64*>(const_cast<u8*>(start)); };
  return {"64-bit words",
          [](u8* to, const u8* /*from*/, std::size_t size) {
            for (std::size_t i = 0; i < size / 8; ++i) [[maybe_unused]] const u64 word = words(to)[i];
          },
          [](u8* to, const u8* from, std::size_t size) {
            const u64 word = *words(from);
            for (std::size_t i = 0; i < size / 8; ++i) words(to)[i] = word;
          },
          [](u8* to, const u8* from, std::size_t size) {
            for (std::size_t i = 0; i < size / 8; ++i) words(to)[i] = words(from)[i];
          }};
}

#endif
// NOLINTEND(readability-non-const-parameter)

}  // namespace whystall
