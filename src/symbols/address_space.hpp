#pragma once

#include <optional>
#include <vector>

#include "model/sample.hpp"

namespace whystall {

// Which module a process has at each address.
class AddressSpace {
 public:
  struct Region {
    u64 start = 0;
    u64 end = 0;
    CodeAddress first{};  // what is at `start`
  };

  // Replaces whatever it overlaps.
  void map(const Region& region);
  [[nodiscard]] bool has(const Region& region) const;

  // An address that nothing is known about is in module 0.
  [[nodiscard]] CodeAddress locate(u64 ip) const;
  [[nodiscard]] std::optional<u64> ip_of(CodeAddress address) const;
  // The code just before an address and just after it. A global variable belongs to one of them.
  [[nodiscard]] std::span<const Region> regions_near(u64 address) const;

 private:
  [[nodiscard]] const Region* region_at(u64 ip) const;

  std::vector<Region> regions_;  // sorted and disjoint
};

}  // namespace whystall
