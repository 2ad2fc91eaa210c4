#include "pmu/counting/open_refusals.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "pmu/events/terms.hpp"

namespace whystall {
namespace {

std::string lower_paranoia(int level) { return fmt::format("run: sudo sysctl kernel.perf_event_paranoid={}", level); }

bool counts_sibling(const Refusal& refusal) {
  return refusal.is_core && refusal.attributes.type == refusal.pmu->type &&
         value_in({refusal.attributes.config}, *refusal.pmu, "any") != 0;
}

Finding denial(const Refusal& refusal, const Machine& machine, const Surroundings& surroundings) {
  Finding finding{"denied", "the kernel does not let this user count", "", ""};
  const bool is_wide = refusal.is_cpu_wide || refusal.pmu->is_shared || counts_sibling(refusal);
  const bool needs_kernel = refusal.attributes.exclude_user != 0 ||
                            (refusal.attributes.exclude_kernel == 0 && refusal.attributes.exclude_hv != 0);
  const int paranoid = machine.paranoid.value_or(2);
  const int usual = needs_kernel ? 1 : 2;
  const int needed = is_wide ? 0 : usual;
  const std::string level = fmt::format("kernel.perf_event_paranoid is {}", paranoid);
  if (machine.has_seccomp_filter && refusal.error != EACCES) {
    finding.cause = "a seccomp filter blocks perf_event_open, as containers do by default";
    finding.remedy =
        "start the container with --cap-add PERFMON (before Linux 5.8, and on older Podman, also SYS_ADMIN)";
  } else if (refusal.error == EACCES && paranoid > 2 && !surroundings.has_sys_admin) {
    finding.cause = level + ", which forbids all counting without CAP_SYS_ADMIN; CAP_PERFMON is not enough";
    finding.remedy = lower_paranoia(needed);
  } else if (refusal.error == EACCES && paranoid > needed && !surroundings.is_privileged()) {
    finding.cause = fmt::format("{}; counting {} needs {} or less", level,
                                is_wide ? "for a whole CPU or core" : "in kernel mode", needed);
    finding.remedy = "give whystall CAP_PERFMON, or " + lower_paranoia(needed);
  } else if (refusal.is_attached && !surroundings.is_privileged()) {
    finding.cause = "the process is another user's, or is protected";
    finding.remedy = "run whystall as that user, or with CAP_PERFMON";
  } else if (refusal.error == EACCES && paranoid == 2 && !surroundings.is_privileged()) {
    finding.cause = fmt::format("{}, which allows only user mode, and the PMU {} cannot leave the kernel out", level,
                                refusal.pmu->name);
    finding.remedy = "give whystall CAP_PERFMON, or " + lower_paranoia(1);
  } else {
    finding.cause = machine.has_seccomp_filter ? "a seccomp filter or a security module forbids it"
                                               : "a security module, such as SELinux or lockdown, forbids it";
    finding.remedy = "look for perf_event in the audit log, and allow it there";
  }
  return finding;
}

Finding unsupported(const Refusal& refusal, const Surroundings& surroundings) {
  const bool is_guest = !surroundings.host.empty();
  const perf_event_attr& attributes = refusal.attributes;
  const bool has_modes = attributes.exclude_user + attributes.exclude_kernel + attributes.exclude_idle +
                             attributes.exclude_guest + attributes.exclude_host >
                         0;
  const auto said = [](std::string cause, std::string remedy) {
    return Finding{"not-supported", "the kernel refused some events", std::move(cause), std::move(remedy)};
  };
  if (refusal.error == ENXIO)
    return said(
        "the offcore, load-latency or frontend register that they need cannot be reached, as is usual in a guest",
        "count them on bare metal");
  if (refusal.error == EBUSY)
    return said("another program has that PMU to itself", "wait for the other profiler to end");
  if (refusal.error == ENOSPC)
    return said("no breakpoint register is left", "use fewer breakpoints; most CPUs have four");
  if (refusal.error == E2BIG)
    return said("they use a field of perf_event_attr that this kernel is too old to know", "use a newer kernel");
  if (refusal.error == ESRCH) return said("the thread had ended", "");
  if (refusal.error == EBADF)
    return said("the cgroup is not one that perf_event can use", "name one in the unified or the perf_event hierarchy");
  if (refusal.error == ENODATA)
    return said("this load-latency event needs mem-loads-aux before it in its group", "write {mem-loads-aux,EVENT}");
  if (refusal.error == EINVAL && counts_sibling(refusal) && is_guest)
    return said("a virtual PMU cannot count for the sibling thread", "leave out any=1");
  if (refusal.error == EINVAL && attributes.type == PERF_TYPE_BREAKPOINT)
    return said("the address, length or access does not suit this CPU's breakpoints",
                "align the address to the length; x86 cannot watch reads alone");
  if ((refusal.error == EINVAL || refusal.error == EOPNOTSUPP) && has_modes)
    return said(fmt::format("the PMU {} may be unable to tell modes apart", refusal.pmu->name),
                "leave out modifiers such as :u, :k and :I");
  if (refusal.error == EINVAL && refusal.is_core && is_guest)
    return said("the virtual PMU lacks them", "count them on bare metal");
  return said(fmt::format("the PMU {} answered: {}", refusal.pmu->name, std::generic_category().message(refusal.error)),
              "`whystall event NAME` shows what was asked for");
}

}  // namespace

Finding explain_no_pmu(const Platform& platform, const Surroundings& surroundings) {
  const std::string what = "there are no hardware counters";
  if (!surroundings.host.empty())
    return {"no-pmu", what, fmt::format("this is a guest of {}, which gives it no PMU", surroundings.host),
            surroundings.host_remedy};
  const bool is_arm = platform.cores.front().cpu.id.vendor == Vendor::arm;
  return {"no-pmu", what,
          surroundings.in_container ? "the container's host has no driver for its PMU"
                                    : "the kernel has no driver for this CPU's PMU, or a hypervisor hides it",
          is_arm ? "check that the kernel has CONFIG_ARM_PMU, and that the device tree or ACPI describes the PMU and "
                   "its interrupt"
                 : "look for \"Performance Events\" in dmesg; a newer kernel may know this CPU"};
}

Finding explain_refusal(const Refusal& refusal, const Platform& platform, const Surroundings& surroundings) {
  const Machine& machine = platform.machine;
  const int error = refusal.error;
  const bool is_generic =
      refusal.attributes.type == PERF_TYPE_HARDWARE || refusal.attributes.type == PERF_TYPE_HW_CACHE;
  if (error == EACCES || error == EPERM || (error == ENOSYS && machine.has_seccomp_filter))
    return denial(refusal, machine, surroundings);
  if (error == ENOSYS)
    return {"no-pmu", "nothing can be counted", "the kernel was built without perf events",
            "use one with CONFIG_PERF_EVENTS"};
  if (error == ENODEV && refusal.is_cpu_wide)
    return {"cpu-hotplug", "nothing was counted on some CPUs",
            "they are offline, or this is a sandbox without perf events", ""};
  if (error == ENODEV)
    return {"no-pmu", "nothing can be counted", "a sandbox such as gVisor has no perf events",
            "use another container runtime, such as runc"};
  if (refusal.is_core && !platform.has_core_pmu()) return explain_no_pmu(platform, surroundings);
  if (refusal.pmu->is_assumed)
    return {"no-pmu", "this machine has no PMU " + refusal.pmu->name,
            surroundings.host.empty() ? "its driver is not loaded, or the CPU lacks it" : "guests get no uncore PMUs",
            "`whystall list --pmus` shows those that it has"};
  if (is_generic && (error == ENOENT || (error == EINVAL && refusal.attributes.type == PERF_TYPE_HW_CACHE &&
                                         refusal.attributes.exclude_kernel == 0)))
    return {"generic-unmapped", "the kernel maps no event to these names",
            platform.cores.front().cpu.title + " has none that it considers equal",
            "`whystall list` shows what this CPU can count"};
  return unsupported(refusal, surroundings);
}

Finding explain_user_only(const Machine& machine) {
  return {"denied", "only user mode was counted",
          fmt::format("kernel.perf_event_paranoid is {}; so what happens in the kernel, such as context switches, is "
                      "missing from all but the clocks",
                      machine.paranoid.value_or(2)),
          "for kernel mode too, give whystall CAP_PERFMON, or " + lower_paranoia(1)};
}

}  // namespace whystall
