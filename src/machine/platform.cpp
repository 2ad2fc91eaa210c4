#include "machine/platform.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

constexpr std::array<std::string_view, 3> hybrid_roles{"cpu_core", "cpu_atom", "cpu_lowpower"};

// Old Arm kernels describe the CPU once, after the last processor, so its lines may be all that follow.
std::string_view lines_from(std::string_view cpuinfo, int cpu) {
  const std::size_t at = cpuinfo.find(fmt::format("processor\t: {}\n", cpu));
  return cpuinfo.substr(at == std::string_view::npos ? 0 : at, 8 * kib);
}

CpuId id_of(const SystemFiles& files, std::string_view cpuinfo, int cpu) {
  const std::string midr = files.value(fmt::format("/sys/devices/system/cpu/cpu{}/regs/identification/midr_el1", cpu));
  return parse_cpu_id(midr).value_or(identify_cpu(lines_from(cpuinfo, cpu)));
}

// Arm's core PMUs have any name. Only they and Intel's hybrids have a `cpus` file.
std::vector<std::string> core_pmus(Platform& platform) {
  std::vector<std::string> found;
  for (const std::string& name : platform.pmus.names()) {
    const bool by_name =
        (name == "cpu" || lower(name).starts_with("armv")) && !platform.files.value(pmu_file(name, "type")).empty();
    if (by_name || (!name.starts_with("uncore_") && !platform.files.value(pmu_file(name, "cpus")).empty() &&
                    !name.starts_with("arm_dsu") && platform.files.value(pmu_file(name, "cpumask")).empty()))
      found.push_back(name);
  }
  return found;
}

// Marks those that the machine has. A hybrid whose small cores are off may call its PMU `cpu`.
std::vector<CoreType> match_x86(std::vector<CoreType> usual, const std::vector<std::string>& present) {
  std::vector<CoreType> found;
  for (const std::string_view pmu : {"cpu", "cpu_core", "cpu_atom", "cpu_lowpower"}) {
    if (!holds(present, pmu)) continue;
    const auto same = std::ranges::find(usual, pmu, &CoreType::pmu);
    CoreType core = same != usual.end() ? *same : usual.front();
    if (same == usual.end() && pmu != "cpu") core = {"", std::string{pmu}, "intel", core.cpu};
    core.pmu = pmu;
    core.is_present = true;
    found.push_back(std::move(core));
  }
  return found.empty() ? std::move(usual) : std::move(found);
}

std::vector<CoreType> find_cores(Platform& platform, std::string_view cpuinfo) {
  const std::vector<std::string> present = core_pmus(platform);
  const std::vector<int>& online = platform.machine.online_cpus;
  const CpuModel first = model_of(id_of(platform.files, cpuinfo, online.front()));
  if (first.id.is_x86() || present.empty()) return match_x86(core_types_of(first), present);
  std::vector<CoreType> cores;
  for (const std::string& name : present) {
    const Pmu* pmu = platform.pmus.find(name);
    if (pmu == nullptr) continue;
    const auto cpu = std::ranges::find_first_of(pmu->cpus, online);
    if (cpu == pmu->cpus.end() && !pmu->cpus.empty() && present.size() > 1) continue;
    const CpuModel model = cpu == pmu->cpus.end() ? first : model_of(id_of(platform.files, cpuinfo, *cpu));
    cores.push_back({name, "", model.recipes.front(), model, true});
  }
  return cores.empty() ? core_types_of(first) : std::move(cores);
}

Expected<std::vector<CoreType>> cores_called(std::string_view name) {
  if (const std::optional<CpuModel> cpu = model_called(name)) return core_types_of(*cpu);
  const std::size_t dash = name.rfind('-');
  const std::optional<CpuModel> hybrid = model_called(name.substr(0, dash));
  for (CoreType& core : hybrid ? core_types_of(*hybrid) : std::vector<CoreType>{}) {
    if (core.role == "cpu_" + lower(name.substr(dash + 1))) return std::vector{std::move(core)};
  }
  return Problem{fmt::format("unknown CPU '{}'", name),
                 "it is neither a short name such as skx, zen4 or cortex-a15, nor an id such as GenuineIntel-6-55-7",
                 "`whystall list --cpus` shows the names"};
}

// The machine's PMUs stay in use only if they are that CPU's kind.
void force(Platform& platform, std::vector<CoreType> cores, bool keeps_pmus) {
  const bool same_cpu = platform.cores.front().cpu.name == cores.front().cpu.name;
  const bool same_vendor = platform.cores.front().cpu.id.vendor == cores.front().cpu.id.vendor;
  for (CoreType& core : cores) {
    const auto real = std::ranges::find_if(
        platform.cores, [&](const CoreType& each) { return each.is_present && each.role == core.role; });
    if (real == platform.cores.end() || !same_vendor || !(same_cpu || keeps_pmus)) continue;
    core.pmu = real->pmu;
    core.is_present = true;
  }
  if (!same_cpu && !keeps_pmus) platform.pmus = platform_of(cores.front().cpu).pmus;
  platform.cores = std::move(cores);
  platform.is_forced = !same_cpu;
}

}  // namespace

bool Platform::has_core_pmu() const { return cores.front().is_present; }

std::vector<CoreType> core_types_of(const CpuModel& cpu) {
  std::vector<CoreType> cores;
  for (const std::string& recipe : cpu.recipes) {
    const std::string role{cpu.recipes.size() > 1 ? hybrid_roles.at(cores.size()) : ""};
    const std::string usual = recipe.starts_with("cortex-a") && cpu.id.model >> 8 == 0xC
                                  ? "armv7_" + replace_all(cpu.name, "-", "_")
                                  : "armv8_pmuv3_0";
    const std::string alone = cpu.id.vendor == Vendor::arm ? usual : "cpu";
    cores.push_back({role.empty() ? alone : role, role, recipe, cpu});
  }
  return cores;
}

Platform platform_of(SystemFiles files) {
  // Reading it is slow on a large machine.
  const std::string cpuinfo = files.read("/proc/cpuinfo");
  Machine machine =
      read_machine([&](const std::string& path) { return path == "/proc/cpuinfo" ? cpuinfo : files.read(path); });
  Pmus pmus{files};
  Platform platform{std::move(files), std::move(machine), std::move(pmus), {}};
  if (platform.files.value("/sys/devices/system/cpu/online").empty() && !platform.files.is_live) {
    for (const std::string& name : core_pmus(platform)) {
      const Pmu* pmu = platform.pmus.find(name);
      for (const int cpu : pmu != nullptr ? pmu->cpus : std::vector<int>{}) add_once(platform.machine.online_cpus, cpu);
    }
    std::ranges::sort(platform.machine.online_cpus);
  }
  platform.cores = find_cores(platform, cpuinfo);
  platform.machine.has_counters = platform.has_core_pmu();
  platform.smt = platform.files.value("/sys/devices/system/cpu/smt/active") == "1";
  platform.watchdog = platform.files.value("/proc/sys/kernel/nmi_watchdog") == "1";
  return platform;
}

Platform platform_of(const CpuModel& cpu) {
  Platform platform =
      platform_of(SystemFiles{[](const std::string& /*path*/) { return std::string{}; },
                              [](const std::string& /*folder*/) { return std::vector<std::string>{}; }});
  platform.cores = core_types_of(cpu);
  platform.is_forced = true;
  return platform;
}

Expected<Platform> choose_platform(const PlatformChoice& choice) {
  Expected<SystemFiles> files = choice.machine_file ? read_machine_file(*choice.machine_file) : live_files();
  if (!files) return files.problem();
  Platform platform = platform_of(std::move(*files));
  if (choice.cpu) {
    Expected<std::vector<CoreType>> cores = cores_called(*choice.cpu);
    if (!cores) return cores.problem();
    force(platform, std::move(*cores), choice.machine_file.has_value());
  }
  platform.smt = choice.smt.value_or(platform.smt);
  return platform;
}

}  // namespace whystall
