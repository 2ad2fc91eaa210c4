// Puts the simulated kernel in the place of the real one, through LD_PRELOAD. SIMULATED_PMU names its description.
#include <dlfcn.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "simulation/simulated_pmu.hpp"

namespace {

using simulation::u64;

// Null until the first event is opened, so that other programs that inherit the library never meet it.
simulation::Kernel*& kernel() {
  static simulation::Kernel* only = nullptr;
  return only;
}

bool is_simulated(int fd) { return kernel() != nullptr && kernel()->owns(fd); }

template <class... Arguments>
long real_call(long number, Arguments... arguments) {
  static auto* const real = reinterpret_cast<long (*)(long, ...)>(::dlsym(RTLD_NEXT, "syscall"));
  return real(number, arguments...);
}

long fail(int error) {
  errno = error;
  return -1;
}

long open_event(perf_event_attr given, int pid, int cpu, int leader, unsigned long flags) {
  const char* path = std::getenv("SIMULATED_PMU");
  const bool samples = given.sample_period != 0;
  const bool is_real = given.type == PERF_TYPE_BREAKPOINT || given.type == PERF_TYPE_TRACEPOINT ||
                       (samples && given.type == PERF_TYPE_SOFTWARE);
  if (path == nullptr || is_real) return real_call(SYS_perf_event_open, &given, pid, cpu, leader, flags);
  if (kernel() == nullptr) kernel() = new simulation::Kernel{path};
  simulation::Event event{
      .attributes = given, .pid = (flags & PERF_FLAG_PID_CGROUP) != 0 ? -1 : pid, .cpu = cpu, .leader = leader};
  const int error = kernel()->check(event, flags);
  std::ofstream{std::string{path} + ".log", std::ios::app} << given.type << ' ' << event.code << ' ' << pid << ' '
                                                           << cpu << ' ' << leader << ' ' << samples << ' '
                                                           << given.precise_ip << ' ' << error << '\n';
  if (error != 0) return fail(error);
  if (samples) {
    // The real timer stands in for a hardware event that samples.
    given.type = PERF_TYPE_SOFTWARE;
    given.config = given.config1 = PERF_COUNT_SW_CPU_CLOCK;
    given.precise_ip = 0;
    return real_call(SYS_perf_event_open, &given, pid, cpu, -1, flags);
  }
  // Members are read in the order of their descriptors, so a new one must be the highest.
  const auto lowest = static_cast<int>(real_call(SYS_eventfd2, 0, 02000000));
  if (lowest < 0) return -1;
  if (lowest > leader) {
    kernel()->add(lowest, event);
    return lowest;
  }
  constexpr int duplicate_above = 1030;  // F_DUPFD_CLOEXEC
  const auto higher = static_cast<int>(real_call(SYS_fcntl, lowest, duplicate_above, leader));
  real_call(SYS_close, lowest);
  if (higher >= 0) kernel()->add(higher, event);
  return higher;
}

}  // namespace

extern "C" {

long syscall(long number, ...) {
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);  // NOLINT(clang-analyzer-valist.Uninitialized)
  va_end(list);
  const auto [a, b, c, d, e, f] = arguments;
  if (number != SYS_perf_event_open) return real_call(number, a, b, c, d, e, f);
  return open_event(*reinterpret_cast<perf_event_attr*>(a), static_cast<int>(b), static_cast<int>(c),
                    static_cast<int>(d), static_cast<unsigned long>(e));
}

long read(int fd, void* into, std::size_t size) {
  if (!is_simulated(fd)) return real_call(SYS_read, fd, into, size);
  std::vector<u64> values;
  if (const int error = kernel()->read(fd, values)) return fail(error);
  if (values.size() * sizeof(u64) > size) return fail(ENOSPC);
  if (!values.empty()) std::memcpy(into, values.data(), values.size() * sizeof(u64));
  return static_cast<long>(values.size() * sizeof(u64));
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): what a fortified program calls
long __read_chk(int fd, void* into, std::size_t size, std::size_t /*room*/) { return read(fd, into, size); }

int ioctl(int fd, unsigned long request, ...) {
  va_list list;
  va_start(list, request);
  void* argument = va_arg(list, void*);  // NOLINT(clang-analyzer-valist.Uninitialized)
  va_end(list);
  if (!is_simulated(fd)) return static_cast<int>(real_call(SYS_ioctl, fd, request, argument));
  if (request == PERF_EVENT_IOC_ID) *static_cast<u64*>(argument) = static_cast<u64>(fd);
  if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
    kernel()->set_enabled(fd, request == PERF_EVENT_IOC_ENABLE);
  return 0;
}

int close(int fd) {
  if (is_simulated(fd)) kernel()->remove(fd);
  return static_cast<int>(real_call(SYS_close, fd));
}

}  // extern "C"
