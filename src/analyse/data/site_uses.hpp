// What each hot load or store did, over all the traces.
#pragma once

#include "analyse/estimate.hpp"

namespace whystall {

struct AddressRange {
  u64 lowest = ~u64{0};
  u64 highest = 0;

  void add(const AddressRange& other) { *this = {std::min(lowest, other.lowest), std::max(highest, other.highest)}; }
};

struct SiteUse {
  CodeAddress address{};
  MemoryOperand operand{};
  const DataName* name = nullptr;
  double memory_share = 0;  // of the user time
  double sync_share = 0;
  PerLevel levels{};  // that share, by the level that served it
  double heat = 0;    // the time of its traces, in full where no access runs more often
  bool is_shared = false;

  // Of the lines that it fetched, the bytes that any instruction then used.
  double fetched_bytes = 0;
  double used_bytes = 0;

  std::map<pid_t, AddressRange> ranges{};
  std::optional<DataAddress> example{};
  u64 spacing = 0;         // the largest number that divides every distance between its addresses
  std::size_t places = 0;  // the times that its address changed, and those that samples saw

  [[nodiscard]] double stall_share() const { return memory_share + sync_share; }
};

// Those of the functions that have lines or names, and all that were charged with a stall.
std::map<CodeAddress, SiteUse> site_uses_of(const Profile& profile, const std::vector<TraceModel>& models,
                                            const Estimate& estimate);

}  // namespace whystall
