// Which CPU it is, in the terms of the vendors' catalogs and of data/cpus.txt.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/numbers.hpp"

namespace whystall {

enum class Vendor : u8 { intel, amd, arm, riscv, power, other };

struct CpuId {
  Vendor vendor = Vendor::other;
  u64 family = 0;    // on Arm, the implementer
  u64 model = 0;     // on Arm, the part
  u64 stepping = 0;  // on Arm, 16 × variant + revision
  std::string text;  // as mapfiles write it: GenuineIntel-6-55-7, or a MIDR

  [[nodiscard]] bool is_x86() const { return vendor == Vendor::intel || vendor == Vendor::amd; }
  // The kernel's name for the instruction set, as in pmu-events/arch.
  [[nodiscard]] std::string_view architecture() const;
};

std::optional<CpuId> parse_cpu_id(std::string_view text);
// From one processor's lines of /proc/cpuinfo.
CpuId identify_cpu(std::string_view cpuinfo);

struct CpuModel {
  std::string name;
  std::vector<std::string> other_names;
  std::string title;
  CpuId id;                          // one that it has
  std::vector<std::string> recipes;  // one for each type of core, the big one first
  std::string libpfm;                // libpfm4's name for its PMU

  [[nodiscard]] bool is_called(std::string_view wanted) const;
};

std::vector<CpuModel> known_cpus();
// A CPU that the table lacks gets its vendor's general recipe.
CpuModel model_of(const CpuId& id);
// By a short name or a mapfile id.
std::optional<CpuModel> model_called(std::string_view name);

}  // namespace whystall
