// An event whose spelling has been looked up.
#pragma once

#include "model/counts.hpp"
#include "pmu/events/entry.hpp"
#include "pmu/events/spelling.hpp"

namespace whystall {

// One of perf's names, for which the kernel chooses the code.
struct GenericId {
  u32 type = 0;
  u64 config = 0;

  bool operator==(const GenericId&) const = default;
};

// What is opened on one PMU.
struct Encoding {
  const Pmu* pmu = nullptr;
  std::optional<std::size_t> core{};  // its type of core, on a core PMU
  std::optional<Config> config{};     // none where it is not known
  std::optional<GenericId> generic{};
  bool is_unmapped = false;  // the kernel has no event for `generic`
  std::optional<Entry> entry{};
  std::vector<Term> terms{};  // only where they could not be packed
  double factor = 1;
  std::string unit{};
  bool is_snapshot = false;
  Basis basis = Basis::direct;
  std::string formula{};  // of the sum that it is a part of, unless the basis is direct
};

struct ResolvedEvent {
  enum class Kind : u8 { hardware, software, tracepoint, breakpoint, tool };

  std::string input;
  Kind kind = Kind::hardware;
  std::string role;   // the usual one of perf's names for it, if it has one
  std::string label;  // from a `name` term
  Modifiers modifiers;
  std::vector<Term> settings;  // the terms that are no part of a code, such as `period`
  // Its value is the sum of each one's count times its factor.
  std::vector<Encoding> encodings;
  u32 breakpoint_type = 0;
  bool is_raw = false;      // given as numbers, which nothing has vouched for
  bool names_pmu = false;   // so it is for that PMU alone
  bool perf_knows = false;  // any version of perf takes it as it is spelt
  std::vector<Finding> findings;
  std::optional<Finding> failure;

  void note(std::string id, std::string what, std::string cause, std::string remedy = {});
  void fail(std::string id, std::string cause, std::string remedy = {});
};

}  // namespace whystall
