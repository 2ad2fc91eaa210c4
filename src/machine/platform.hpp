// The machine that events are meant for: this one, one from a machine file, or a CPU named by the user.
#pragma once

#include "machine/cpu_model.hpp"
#include "machine/pmu.hpp"

namespace whystall {

// One type of core. Hybrid and big.LITTLE machines have several.
struct CoreType {
  std::string pmu;   // the kernel's name, or the usual one if the machine has no such PMU
  std::string role;  // cpu_core, cpu_atom or cpu_lowpower on an Intel hybrid, else empty
  std::string recipe;
  CpuModel cpu;
  bool is_present = false;
};

struct Platform {
  SystemFiles files;
  Machine machine;
  Pmus pmus;
  std::vector<CoreType> cores;  // never empty
  bool smt = false;
  bool watchdog = false;  // the NMI watchdog holds a counter
  bool is_forced = false;

  [[nodiscard]] bool has_core_pmu() const;
};

struct PlatformChoice {
  std::optional<std::string> machine_file;
  std::optional<std::string> cpu;  // a hybrid's name may end in -core, -atom or -lowpower
  std::optional<bool> smt;
};

Platform platform_of(SystemFiles files);
// With no hardware behind it.
Platform platform_of(const CpuModel& cpu);
Expected<Platform> choose_platform(const PlatformChoice& choice);
// As it would be on a machine with all its types of core.
std::vector<CoreType> core_types_of(const CpuModel& cpu);

}  // namespace whystall
