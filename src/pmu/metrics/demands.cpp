#include "pmu/metrics/demands.hpp"

#include "base/text.hpp"
#include "pmu/events/decode.hpp"
#include "pmu/events/resolve.hpp"

namespace whystall {
namespace {

constexpr u64 any_general = 0xFFFFFFFF;

// The recipe has the kernel's table, which can be stricter than the vendor's.
u64 allowed_by_kernel(const Recipe& recipe, u64 code) {
  const auto number = [](std::string_view text) { return parse_integer(text, 16); };
  for (const std::string_view limit : words(recipe["limits"])) {
    const auto [events, mask] = cut(cut(limit, '=').first, '/');
    const auto [low, high] = cut(events, '-');
    if ((code & 0xFF) >= number(low) && (code & 0xFF) <= number(high.empty() ? low : high) &&
        (mask.empty() || number(mask) == (code >> 8 & 0xFF)))
      return number(cut(limit, '=').second).value();
  }
  return any_general;
}

u64 allowed_by_vendor(const Entry& entry, bool smt) {
  u64 counters = 0;
  const std::string& listed = smt || entry.counters_smt_off.empty() ? entry.counters : entry.counters_smt_off;
  for (const int counter : parse_number_list(listed).value_or(std::vector<int>{}))
    counters |= counter < 32 ? u64{1} << counter : 0;
  // The kernel's files lack the wider list for SMT off, and its own table has the exceptions.
  return counters == 0 || (!smt && counters == 0xF && entry.source_kind() != names_of(CatalogKind::intel).title)
             ? any_general
             : counters;
}

Demand intel_demand(const Recipe& recipe, const Encoding& encoding, bool smt) {
  const Config code = effective_code(encoding);
  const u64 plain = code[0] & ~u64{0x200000};  // a fixed counter can count for both threads
  const u64 number = plain & 0xFF;
  if (plain == 0xc0 || plain == 0x3c) return {any_general | fixed_counter(plain == 0xc0 ? 0 : 1)};
  if (plain == 0x100) return {fixed_counter(0)};
  if (plain == 0x300 || plain == 0x400) return {fixed_counter(plain == 0x300 ? 2 : 3)};
  if (number == 0 && plain >> 11 == 0x10) return {fixed_counter(8 + static_cast<unsigned>(plain >> 8 & 7))};
  const u64 by_kernel = allowed_by_kernel(recipe, plain);
  const u64 by_both = by_kernel & (encoding.entry ? allowed_by_vendor(*encoding.entry, smt) : any_general);
  Demand demand{by_both != 0 ? by_both : by_kernel};
  for (const auto& [term, value] : unpack(code, *encoding.pmu)) {
    constexpr std::array<std::string_view, 4> terms{"", "offcore_rsp", "ldlat", "frontend"};
    const auto* found = std::ranges::find(terms, term);
    if (found != terms.end()) demand.extra = static_cast<Demand::Register>(found - terms.begin());
  }
  demand.extra_value = code[1];
  demand.is_alone = encoding.entry && encoding.entry->is("alone");
  demand.halves = smt && number >= 0xd0 && number <= 0xd3 && recipe.is_among("sandybridge ivybridge haswell");
  return demand;
}

Demand demand_of(Sources& sources, const Encoding& encoding, bool smt) {
  const Recipe& recipe = sources.recipe(encoding.core.value());
  const Vendor vendor = sources.core(*encoding.core).cpu.id.vendor;
  const u64 code = encoding.config ? effective_code(encoding)[0] : 0;
  if (vendor == Vendor::intel && encoding.config) return intel_demand(recipe, encoding, smt);
  if (vendor == Vendor::arm && recipe.is_among("cortex-a5+") && code == 0xff) return {fixed_counter(0)};
  if (vendor == Vendor::arm && recipe.is_among("pmuv3+") && code == 0x11) return {any_general | fixed_counter(0)};
  return {.counters = any_general, .is_double = recipe.is_among("amd+ !amd-fam15h") && (code & 0xF000000FF) == 3};
}

}  // namespace

bool is_on_core(const ResolvedEvent& event) { return event.encodings.front().core.has_value(); }

std::vector<Demand> demands_of(Sources& sources, Model& model) {
  const bool may_have_shares = model.settings().has_slots && sources.recipe(model.core()).is_among("icelake+");
  const std::optional<std::size_t> slots = may_have_shares ? model.event_called("TOPDOWN.SLOTS") : std::nullopt;
  std::vector<Demand> demands;
  for (const ResolvedEvent& event : model.events()) {
    Demand& demand = demands.emplace_back(
        is_on_core(event) ? demand_of(sources, event.encodings.front(), model.settings().smt) : Demand{});
    if (demand.counters >= fixed_counter(8)) demand.leader = slots;
  }
  return demands;
}

Capacity usual_capacity(Sources& sources, const Model& model) {
  const Recipe& recipe = sources.recipe(model.core());
  const Platform& platform = sources.platform();
  const std::string_view listed =
      model.settings().smt || recipe["smt-off-counters"].empty() ? recipe["counters"] : recipe["smt-off-counters"];
  Capacity capacity{parse_integer<unsigned>(listed).value_or(4)};
  if (platform.files.value(pmu_file(sources.core(model.core()).pmu, "allow_tsx_force_abort")) == "0")
    capacity.general = 3;
  for (const Encoding& cycles :
       platform.watchdog ? resolve_quietly(sources, "cycles").encodings : std::vector<Encoding>{}) {
    if (cycles.core == model.core()) capacity.resident = demand_of(sources, cycles, false);
  }
  return capacity;
}

}  // namespace whystall
