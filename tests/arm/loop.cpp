// Executes exactly two instructions for each round that its argument asks for, beside a fixed number to start and end.
#include <cstdlib>

int main(int argc, char** argv) {
  unsigned long rounds = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 1;
#if defined(__aarch64__) || defined(__arm__)
  asm volatile("1: subs %0, %0, #1\n bne 1b" : "+r"(rounds) : : "cc");
#endif
  return rounds == 0 ? 0 : 1;
}
