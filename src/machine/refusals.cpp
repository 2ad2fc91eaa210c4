#include "machine/refusals.hpp"

#include <fmt/core.h>

#include <cerrno>

namespace whystall {

Problem explain_timer_refusal(const Problem& refusal, const Machine& machine) {
  Problem problem = refusal;
  const int error = refusal.error_number;
  if (!problem.remedy.empty()) return problem;
  problem.what = "perf_event_open was refused";
  const int paranoid = machine.paranoid.value_or(0);
  if (error == EACCES && paranoid > 2) {
    problem.cause = fmt::format("kernel.perf_event_paranoid is {}; sampling needs 2 or less", paranoid);
    problem.remedy = "run: sudo sysctl kernel.perf_event_paranoid=2";
  } else if (error == EMFILE || error == ENFILE) {
    problem.cause = "it takes a descriptor for each thread on each CPU, and there are too few";
    problem.remedy = "raise the hard limit on open files (ulimit -Hn)";
  } else if (machine.has_seccomp_filter && (error == EPERM || error == EACCES || error == ENOSYS)) {
    problem.cause = "a seccomp filter blocks it, as containers do by default";
    problem.remedy = "start the container with --cap-add PERFMON";
  } else if (error == EACCES || error == EPERM) {
    problem.cause = "the process is another user's or is protected, or a security module forbids it";
    problem.remedy = "run whystall as that user, or with CAP_PERFMON";
  } else {
    problem.remedy = "use a kernel with CONFIG_PERF_EVENTS, version 3.16 or later";
  }
  return problem;
}

Problem explain_ptrace_refusal(const Problem& refusal, const Machine& machine, bool attached) {
  Problem problem{"ptrace was refused", refusal.cause, "", refusal.error_number};
  const int scope = machine.ptrace_scope.value_or(0);
  if (scope >= 3) {
    problem.cause = "kernel.yama.ptrace_scope is 3, which forbids all tracing";
    problem.remedy = "lower it in /etc/sysctl.d and reboot";
  } else if (scope == 2 || (scope == 1 && attached)) {
    problem.cause = fmt::format("kernel.yama.ptrace_scope is {}", scope);
    problem.remedy = scope == 1 ? "start the program under whystall, or run: sudo sysctl kernel.yama.ptrace_scope=0"
                                : fmt::format("run: sudo sysctl kernel.yama.ptrace_scope={}", attached ? 0 : 1);
  } else if (machine.has_seccomp_filter) {
    problem.cause = "a seccomp filter blocks it, or the process is not yours to trace";
    problem.remedy = "start the container with --cap-add SYS_PTRACE";
  } else {
    problem.cause = "the process is another user's, is protected, or already has a debugger";
    problem.remedy = "run whystall as that user or with CAP_SYS_PTRACE, and without the debugger";
  }
  return problem;
}

}  // namespace whystall
