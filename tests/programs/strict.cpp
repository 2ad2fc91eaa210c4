// strict MODE SECONDS [MORE...]: programs that notice when they are disturbed. Each fails if it is, and says how.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <iostream>
#include <string>
#include <thread>

#include "work.hpp"

namespace subject {

[[gnu::noinline]] void compute(u64 turns) {
  u64 state = 1;
  for (u64 i = 0; i < turns; ++i) keep(next_random(state));  // [compute]
}

void compute_for(double seconds) {
  for (const Deadline deadline{seconds}; deadline.is_ahead();) compute(2'000'000);
}

// Work, and between it a seeded choice of the calls that a stop would cut short.
int mix_calls(double seconds, u64 seed, bool with_children) {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  std::vector<char> block(1 << 20);
  std::jthread reader{[&] {
    for (std::vector<char> part(64 << 10); read(ends[0], part.data(), part.size()) > 0;) {
    }
  }};
  const int random = open("/dev/urandom", O_RDONLY);
  const int nothing = epoll_create1(0);
  const iovec whole{block.data(), block.size()};
  epoll_event event{};
  const std::vector<std::pair<const char*, std::function<bool()>>> calls{
      {"write", [&] { return write(ends[1], block.data(), block.size()) == std::ssize(block); }},
      {"pwritev2", [&] { return pwritev2(ends[1], &whole, 1, -1, 0) == std::ssize(block); }},
      {"send", [&] { return send(ends[1], block.data(), block.size(), 0) == std::ssize(block); }},
      {"readv", [&] { return readv(random, &whole, 1) == std::ssize(block); }},
      {"getrandom", [&] { return getrandom(block.data(), 100'000, 0) == 100'000; }},
      {"epoll_wait", [&] { return epoll_wait(nothing, &event, 1, 1) == 0; }}};
  int status = 0;
  for (const Deadline deadline{seconds}; deadline.is_ahead() && status == 0;) {
    // Its SIGCHLD is ignored, and arrives during the call.
    const pid_t child = with_children ? fork() : -1;
    if (child == 0) _exit(usleep(static_cast<useconds_t>(next_random(seed) % 2000)));
    compute(next_random(seed) % 2'000'000);
    const auto& [name, is_whole] = calls[next_random(seed) % calls.size()];
    if (status = is_whole() ? 0 : 1; status != 0) std::cout << name << " was cut short\n";
    if (child > 0) waitpid(child, nullptr, 0);
  }
  close(ends[1]);
  return status;
}

// Catches the signals that a hold could use, or blocks them. Fails if one arrives.
int watch_signals(double seconds, bool blocks) {
  static std::atomic<int> arrived;
  sigset_t both;
  sigemptyset(&both);
  for (const int number : {SIGURG, SIGWINCH}) {
    signal(number, [](int /*number*/) { ++arrived; });
    sigaddset(&both, number);
  }
  sigprocmask(blocks ? SIG_BLOCK : SIG_UNBLOCK, &both, nullptr);
  compute_for(seconds);
  sigprocmask(SIG_UNBLOCK, &both, nullptr);
  return arrived;
}

// Its pager fails it if a fault comes from any thread but its own.
int page_lazily(double seconds) {
  constexpr std::size_t pages = 1 << 16;
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto faults = static_cast<int>(syscall(SYS_userfaultfd, 0));
  auto* lazy = static_cast<char*>(mmap(nullptr, pages * page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  uffdio_api api{UFFD_API, UFFD_FEATURE_THREAD_ID, 0};
  uffdio_register range{{reinterpret_cast<u64>(lazy), pages * page_bytes}, UFFDIO_REGISTER_MODE_MISSING, 0};
  if (faults < 0 || ioctl(faults, UFFDIO_API, &api) != 0 || ioctl(faults, UFFDIO_REGISTER, &range) != 0) return 77;
  std::thread{[=] {
    for (uffd_msg message{}; read(faults, &message, sizeof message) > 0;) {
      if (static_cast<pid_t>(message.arg.pagefault.feat.ptid) != getpid()) _exit(1);
      uffdio_zeropage zeros{{message.arg.pagefault.address / page_bytes * page_bytes, page_bytes}, 0, 0};
      ioctl(faults, UFFDIO_ZEROPAGE, &zeros);
    }
  }}.detach();
  const Deadline deadline{seconds};
  for (std::size_t page = 0; page < pages && deadline.is_ahead();) {
    for (const std::size_t end = page + 64; page < end; ++page) {
      compute(2000);
      keep(static_cast<u64>(lazy[page * page_bytes]));
    }
  }
  return 0;
}

int sleep_under_filter(double seconds) {
  std::array<sock_filter, 4> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_restart_syscall},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL_PROCESS},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{rules.size(), rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
    return 77;
  for (const Deadline deadline{seconds}; deadline.is_ahead(); usleep(20)) compute(2'000'000);
  return 0;
}

int leave_children_unwaited(double seconds) {
  signal(SIGCHLD, SIG_IGN);
  for (int count = 0; count < seconds / 0.015; ++count) {
    if (fork() == 0) _exit((compute_for(0.015), 0));
    wait(nullptr);  // returns once it is gone, with no account of it
  }
  return 0;
}

// Each library is likely to get the address of the one before, and runs for less time than mappings are trusted.
int reload(double seconds, const std::vector<std::string>& libraries) {
  for (const Deadline deadline{seconds}; deadline.is_ahead(); usleep(110'000)) {
    for (const std::string& path : libraries) {
      void* library = dlopen(path.c_str(), RTLD_NOW);
      reinterpret_cast<void (*)(double)>(dlsym(library, "plugin_work"))(0.03);
      dlclose(library);
    }
  }
  return 0;
}

}  // namespace subject

int main(int argc, char** argv) {
  using namespace subject;
  const std::vector<std::string> arguments{argv, argv + argc};
  const std::string& mode = arguments.at(1);
  const double seconds = std::stod(arguments.at(2));
  if (mode == "calls" || mode == "calls-and-children")
    return mix_calls(seconds, std::stoull(arguments.at(3)), mode != "calls");
  if (mode == "catch" || mode == "block") return watch_signals(seconds, mode == "block");
  if (mode == "userfaultfd") return page_lazily(seconds);
  if (mode == "seccomp") return sleep_under_filter(seconds);
  if (mode == "unwaited") return leave_children_unwaited(seconds);
  if (mode == "reload") return reload(seconds, {arguments.begin() + 3, arguments.end()});
  std::thread{compute_for, seconds}.detach();
  pthread_exit(nullptr);
}
