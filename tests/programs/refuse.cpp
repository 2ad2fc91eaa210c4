// refuse perf|ptrace|both COMMAND...: runs a command under a seccomp filter like a container's.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <string_view>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string_view which = argv[1];
  const unsigned first = which == "ptrace" ? SYS_ptrace : SYS_perf_event_open;
  const unsigned second = which == "perf" ? SYS_perf_event_open : SYS_ptrace;
  std::array<sock_filter, 5> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 2, 0, first},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, second},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM}}};
  const sock_fprog filter{rules.size(), rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
    execvp(argv[2], argv + 2);
  std::perror("refuse");
  return 125;
}
