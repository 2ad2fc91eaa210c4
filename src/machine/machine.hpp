#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "result/result.hpp"

namespace whystall {

struct CpuIdentity {
  std::string vendor;  // on Arm, the implementer
  u64 family = 0;
  u64 model = 0;  // on Arm, the part
  std::string name;
};

struct Machine {
  CpuIdentity cpu;
  CacheSizes caches;
  std::vector<int> online_cpus;
  bool is_guest = false;
  bool has_counters = false;
  std::optional<int> paranoid;      // kernel.perf_event_paranoid
  std::optional<int> ptrace_scope;  // kernel.yama.ptrace_scope
  bool has_seccomp_filter = false;
};

// The content of a file in /proc or /sys; empty if there is none.
using ReadText = std::function<std::string(const std::string& path)>;

Machine read_machine(const ReadText& read);

// A list such as "0-3,8" or "0-3 8". Nothing if it is malformed or longer than 65,536.
std::optional<std::vector<int>> parse_number_list(std::string_view text);

}  // namespace whystall
