// subject MODE [SECONDS] [MORE...]: a program with known behaviour, for the end-to-end tests.
// Tests find the lines that they expect by the tags in brackets.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

#include "work.hpp"

namespace subject {

using Arguments = std::vector<std::string>;

[[gnu::noinline]] void mispredict(double seconds) {
  u64 state = 1;
  u64 sum = 0;
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    for (int i = 0; i < 200'000; ++i) {
      if (next_random(state) % 2 == 0) keep(sum += 3);  // [coin]
    }
  }
}

[[gnu::noinline]] void divide(double seconds) {
  double x = 1;
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    for (int i = 0; i < 100'000; ++i) x = 3 / x;  // [division]
  }
  keep(static_cast<u64>(x));
}

// Its rows are 4,096 bytes apart, so a column crowds one set of L1.
[[gnu::noinline]] void add_to_column(double seconds) {
  std::vector<std::array<u64, 512>> rows(32);
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    for (u64 i = 0; i < 1'000'000; ++i) rows[i % 32][0] += i;  // [column]
  }
}

// Both multiplications wait for the one before, so an iteration takes 6 cycles on x86-64.
[[gnu::noinline]] void multiply(double millions) {
  u64 x = 3;
  for (auto left = static_cast<u64>(millions * 1e6); left > 0; --left) {  // [chain]
    x *= x;
    x *= x;
  }
  keep(x);
}

[[gnu::noinline]] void copy_memory(double seconds) {
  std::vector<char> to(48 << 20, 1);
  const std::vector<char> from(to.size(), 2);
  std::size_t size = 1500;
  asm("" : "+r"(size));
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    for (std::size_t at = 0; at + size < to.size(); at += size) {
      std::memcpy(&to[at], &from[at], size);  // [memcpy]
    }
  }
}

[[gnu::noinline]] void fault_pages(double seconds) {
  constexpr std::size_t size = 1 << 20;
  auto* pages =
      static_cast<volatile char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    for (std::size_t at = 0; at < size; at += 4096) pages[at] = 1;  // [fault]
    madvise(const_cast<char*>(pages), size, MADV_DONTNEED);
  }
}

// Fails if a read returns less than it would without us.
[[gnu::noinline]] int read_zeros(double seconds) {
  const int zeros = open("/dev/zero", O_RDONLY);
  std::vector<char> block(4 << 20);
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    if (read(zeros, block.data(), block.size()) != std::ssize(block)) return 1;  // [read]
  }
  return 0;
}

[[gnu::noinline]] void tiny_calls(double seconds) {
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    for (int i = 0; i < 10'000; ++i) keep(static_cast<u64>(getppid()));  // [getppid]
  }
}

// The compare that waits is fused with its branch on some cores, which moves its samples.
[[gnu::noinline]] void compare_in_memory(double seconds) {
  const std::vector<u64> table(8 << 20, 1);
  u64 state = 1;
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    for (int i = 0; i < 100'000; ++i) {
      if (table[next_random(state) % (8 << 20)] == state) return;
    }
  }
}

// Fails if a wait or a write is cut short.
int block_between_work(double seconds) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return 1;
  std::jthread reader{[&] {
    for (std::array<char, 4096> block{}; read(ends[0], block.data(), block.size()) > 0;) {
    }
  }};
  const int nothing = epoll_create1(0);
  std::vector<char> block(256 << 10);
  int failures = 0;
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    epoll_event event{};
    if (epoll_wait(nothing, &event, 1, 1) != 0) ++failures;
    if (write(ends[1], block.data(), block.size()) != std::ssize(block)) ++failures;
    const std::array<iovec, 3> pieces{{{block.data(), 100'000}, {nullptr, 0}, {block.data(), 150'000}}};
    if (writev(ends[1], pieces.data(), 3) != 250'000) ++failures;
  }
  close(ends[1]);
  return failures;
}

[[gnu::noinline]] void wait_for_lock(double seconds) {
  std::timed_mutex mutex;
  const std::lock_guard held{mutex};
  std::jthread{[&] { keep(mutex.try_lock_for(std::chrono::duration<double>{seconds}) ? 1 : 0); }}.join();
}

[[gnu::noinline]] void nap(double seconds) {
  usleep(static_cast<useconds_t>(seconds * 1e6));  // [sleep]
  keep(0);
}

void two_threads(double seconds) {
  const auto named = [](const char* name, const std::function<void()>& work) {
    return std::jthread{[=] {
      pthread_setname_np(pthread_self(), name);
      work();
    }};
  };
  const std::jthread far = named("far", [=] { chase(far_lines, seconds); });
  const std::jthread near = named("near", [=] { chase(near_lines, seconds); });
}

void many_threads(double seconds) {
  std::vector<std::jthread> threads(1000);
  for (std::jthread& thread : threads) thread = std::jthread{[=] { nap(seconds); }};
  mispredict(seconds);
}

void contend(double seconds) {
  std::atomic<u64> counter;
  const auto count = [&] {
    for (const Deadline deadline{seconds}; deadline.is_ahead();) {
      for (int i = 0; i < 100'000; ++i) counter.fetch_add(1);
    }
  };
  const std::jthread other{count};
  count();
}

// Each thread has a sum of its own, on the other's cache line.
void neighbours(double seconds) {
  alignas(64) std::array<volatile u64, 2> sums{};
  const auto add = [&](std::size_t own) {
    for (const Deadline deadline{seconds}; deadline.is_ahead();) {
      for (u64 i = 0; i < 100'000; ++i) sums.at(own) = sums.at(own) + i;
    }
  };
  const std::jthread other{add, 1};
  add(0);
}

int in_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

// Execs itself from one of several busy threads, so many times.
void exec_among_threads(const std::string& program, int times) {
  if (times == 0) return;
  for (int i = 0; i < 3; ++i) std::thread{[] { mispredict(60); }}.detach();
  std::thread{[&] {
    mispredict(0.015);
    execl(program.c_str(), program.c_str(), "reexec", std::to_string(times - 1).c_str(), nullptr);
  }}.join();
}

int trace_own_children(double seconds) {
  for (const Deadline deadline{seconds}; deadline.is_ahead();) {
    mispredict(0.01);
    if (in_child([] { _exit(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 ? 0 : 1); }) != 0) return 1;
  }
  return 0;
}

// Fails if SIGTRAP's handling has been changed.
int mask_traps(double seconds, bool by_ignoring) {
  sigset_t traps;
  sigemptyset(&traps);
  sigaddset(&traps, SIGTRAP);
  if (by_ignoring) {
    signal(SIGTRAP, SIG_IGN);
  } else {
    sigprocmask(SIG_BLOCK, &traps, nullptr);
  }
  mispredict(seconds);
  return raise(SIGTRAP);
}

// Prints how many of a signal arrive.
void count_signals(double seconds) {
  static std::atomic<int> received;
  signal(SIGRTMIN, [](int /*signal*/) { ++received; });
  std::cout << "ready" << std::endl;
  mispredict(seconds);
  std::cout << received << '\n';
}

// A loop in memory that no file backs, which it names in a perf map if asked to.
void generated_code(double seconds, bool named) {
#if defined(__x86_64__)
  // rdi = ****rdi, esi times. With one load, the loop's own branch would take half of the time on some cores.
  constexpr std::array<std::uint8_t, 17> code{0x48, 0x8B, 0x3F, 0x48, 0x8B, 0x3F, 0x48, 0x8B, 0x3F,
                                              0x48, 0x8B, 0x3F, 0xFF, 0xCE, 0x75, 0xF0, 0xC3};
#else
  constexpr std::array<std::uint32_t, 7> code{0xF9400000, 0xF9400000, 0xF9400000, 0xF9400000,
                                              0x71000421, 0x54FFFF61, 0xD65F03C0};
#endif
  auto* page =
      static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(page, code.data(), sizeof code);
  __builtin___clear_cache(page, page + sizeof code);
  std::cout << getpid() << '\n';
  if (named)
    std::ofstream{"/tmp/perf-" + std::to_string(getpid()) + ".map"} << static_cast<void*>(page)
                                                                    << " 20 JS:*walk list\r\n";
  void* self = &self;
  for (const Deadline deadline{seconds}; deadline.is_ahead();)
    reinterpret_cast<void (*)(void*, int)>(page)(self, 100'000);
}

int use_plugin([[maybe_unused]] double seconds, [[maybe_unused]] const std::string& path) {
#ifndef SUBJECT_STATIC
  if (void* plugin = dlopen(path.c_str(), RTLD_NOW)) {
    reinterpret_cast<void (*)(double)>(dlsym(plugin, "plugin_work"))(seconds);
    return dlclose(plugin);
  }
#endif
  return 1;
}

int run(const Arguments& arguments) {
  const std::string& mode = arguments.at(1);
  const double seconds = std::stod(arguments.at(2));
  const std::map<std::string, std::function<void(double)>> workloads{
      {"chase", [](double s) { chase(far_lines, s); }},
      {"phases", [](double s) { mispredict(s), divide(s); }},
      {"fork", [](double s) { in_child([=] { mispredict(s); }); }},
      {"crash", [](double s) { mispredict(s), raise(SIGSEGV); }},
      {"stop", [](double s) { raise(SIGSTOP), mispredict(s); }},
      {"vanish", [&](double s) { unlink(arguments[0].c_str()), mispredict(s); }},
      {"jit", [&](double s) { generated_code(s, arguments.size() > 3); }},
      {"reexec", [&](double times) { exec_among_threads(arguments[0], static_cast<int>(times)); }},
      {"branch", mispredict},
      {"calls", tiny_calls},
      {"compare", compare_in_memory},
      {"divide", divide},
      {"column", add_to_column},
      {"multiply", multiply},
      {"memcpy", copy_memory},
      {"faults", fault_pages},
      {"sleep", nap},
      {"lock", wait_for_lock},
      {"threads", two_threads},
      {"many-threads", many_threads},
      {"contend", contend},
      {"neighbours", neighbours},
      {"signals", count_signals}};
  if (mode == "read") return read_zeros(seconds);
  if (mode == "block") return block_between_work(seconds);
  if (mode == "traceme") return trace_own_children(seconds);
  if (mode == "ignore-traps" || mode == "block-traps") return mask_traps(seconds, mode == "ignore-traps");
  if (mode == "plugin") return use_plugin(seconds, arguments.at(3));
  workloads.at(mode)(seconds);
  return 0;
}

}  // namespace subject

int main(int argc, char** argv) { return subject::run({argv, argv + argc}); }
