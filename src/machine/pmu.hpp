// What the kernel says about a performance-monitoring unit.
#pragma once

#include <map>

#include "machine/system_files.hpp"

namespace whystall {

// Where a term such as `umask` goes in perf_event_attr.
struct Format {
  std::string name;
  std::size_t word = 0;  // config, config1, config2 or config3
  u64 mask = 0;          // a value fills these bits from the lowest up
};

// An event that the kernel has a name for.
struct Alias {
  std::string name;
  std::string terms;
  double scale = 1;
  std::string unit;
  bool is_snapshot = false;  // a reading is a level, not a running total
};

struct Pmu {
  std::string name;
  std::optional<u32> type;
  std::vector<int> cpus;    // empty for all
  bool is_shared = false;   // one unit serves many CPUs, and counts for no task
  bool is_assumed = false;  // the machine does not list it, so this is what such a PMU usually looks like
  std::vector<Format> formats;
  std::vector<Alias> aliases;

  [[nodiscard]] const Format* format(std::string_view term) const;
  [[nodiscard]] const Alias* alias(std::string_view event) const;  // in any case
};

// Such as "config:0-7,32-35".
std::optional<Format> parse_format(std::string_view name, std::string_view text);
std::string pmu_file(std::string_view pmu, std::string_view name);

// A server has hundreds of PMUs, so each is read when it is first asked for.
class Pmus {
 public:
  explicit Pmus(SystemFiles files) : files_{std::move(files)} {}

  const std::vector<std::string>& names();
  const Pmu* find(const std::string& name);
  // Those that a name stands for: `imc` or `uncore_imc` gives uncore_imc_0, uncore_imc_1 and so on.
  std::vector<const Pmu*> matching(std::string_view pattern);
  std::vector<const Pmu*> with_alias(std::string_view event);

 private:
  SystemFiles files_;
  std::optional<std::vector<std::string>> names_;
  std::map<std::string, Pmu> read_;
};

// The name without the number of the unit: uncore_imc for uncore_imc_3.
std::string_view pmu_family(std::string_view name);

}  // namespace whystall
