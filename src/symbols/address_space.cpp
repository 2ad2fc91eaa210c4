#include "symbols/address_space.hpp"

#include <algorithm>

namespace whystall {

void AddressSpace::map(const Region& region) {
  if (has(region)) return;
  std::vector<Region> kept{region};
  for (const Region& old : regions_) {
    if (old.start < region.start) kept.push_back({old.start, std::min(old.end, region.start), old.first});
    const u64 resumes = std::max(old.start, region.end);
    if (old.end > region.end) kept.push_back({resumes, old.end, old.first + static_cast<i64>(resumes - old.start)});
  }
  std::ranges::sort(kept, {}, &Region::start);
  regions_ = std::move(kept);
}

const AddressSpace::Region* AddressSpace::region_at(u64 ip) const {
  const auto found = std::ranges::upper_bound(regions_, ip, {}, &Region::end);
  return found != regions_.end() && found->start <= ip ? &*found : nullptr;
}

bool AddressSpace::has(const Region& region) const {
  const Region* old = region_at(region.start);
  return old != nullptr && old->end >= region.end && locate(region.start) == region.first;
}

CodeAddress AddressSpace::locate(u64 ip) const {
  const Region* region = region_at(ip);
  return region == nullptr ? code_address(0, ip) : region->first + static_cast<i64>(ip - region->start);
}

std::span<const AddressSpace::Region> AddressSpace::regions_near(u64 address) const {
  const auto after = std::ranges::upper_bound(regions_, address, {}, &Region::start);
  return {after - (after == regions_.begin() ? 0 : 1), after + (after == regions_.end() ? 0 : 1)};
}

std::optional<u64> AddressSpace::ip_of(CodeAddress address) const {
  for (const Region& region : regions_) {
    const u64 distance = offset_of(address) - offset_of(region.first);
    if (module_of(address) == module_of(region.first) && distance < region.end - region.start)
      return region.start + distance;
  }
  return std::nullopt;
}

}  // namespace whystall
