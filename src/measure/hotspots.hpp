// Gathers an estimate's charges, and the stacks taken in the kernel or while waiting, into named hot spots.
// Their `percent` is left to the caller, who knows what it should be a share of.
#pragma once

#include "estimate/estimate.hpp"
#include "measure/symbols.hpp"

namespace whystall {

struct HotspotContext {
  const Profile& profile;
  Symbols& symbols;
};

std::vector<Hotspot> user_hotspots(const HotspotContext& context, const Estimate& estimate, double user_s);
// One for each calling line. `seconds` is the time that the stacks stand for together.
std::vector<Hotspot> calling_lines(const HotspotContext& context, const std::vector<StackSample>& stacks,
                                   double seconds);

std::string_view name(Activity activity);

}  // namespace whystall
