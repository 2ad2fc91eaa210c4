// Code uses a few bytes of each large record, and fetches whole lines for them.
#include <unordered_map>

#include "analyse/data/layouts.hpp"
#include "diagnose/mechanisms/mechanisms.hpp"
#include "simulate/caches.hpp"

namespace whystall {
namespace {

constexpr std::size_t most_streams = 4;

// A structure whose record is known, with the fields that some sites use marked as hot.
struct UsedRecord {
  const DataLayout* type = nullptr;
  std::vector<PlacedField> fields;
};

std::optional<UsedRecord> record_at(const Examination& run, CodeAddress place, const std::set<CodeAddress>& sites) {
  const Structure* structure = run.structures.at(place);
  if (structure == nullptr || structure->type == nullptr || !can_rearrange(*structure->type)) return std::nullopt;
  // An access with no field might be to any.
  for (const SiteUse* site : structure->sites) {
    if (sites.contains(site->address) && !site->name->offset) return std::nullopt;
  }
  UsedRecord record{structure->type, run.structures.layout_of(*structure, sites)};
  return record.fields.empty() ? std::nullopt : std::optional{record};
}

void propose(const DataLayout& type, NewLayout layout, bool lists_all, Candidate& candidate) {
  std::vector<std::string> names;
  for (const PlacedField& field : layout.fields) {
    if (field.is_hot || lists_all) names.push_back(field.name);
  }
  candidate.terms = {{"type", type.name}, {"fields", enumerate(names, 12)}};
  candidate.evidence["record_bytes"] = static_cast<double>(type.bytes);
  candidate.evidence["new_bytes"] = static_cast<double>(layout.bytes);
  candidate.layout = std::move(layout);
}

std::optional<Candidate> in_stream(const Examination& run, const HotCode& hot, const AccessStream& stream) {
  Candidate found{.mechanism = "sparse-fields",
                  .cause = Cause::memory,
                  .place = run.most_charged(stream.sites, Cause::memory),
                  .evidence = {{"record_bytes", static_cast<double>(stream.step_bytes)},
                               {"used_bytes", static_cast<double>(stream.used_bytes)},
                               {"used_percent", 100 * share(stream.used_bytes, stream.fetched_bytes)},
                               {"footprint_bytes", footprint_of(stream.sites, run.profile.evidence)}}};
  double left = share(stream.used_bytes, stream.fetched_bytes);
  std::optional<UsedRecord> record = record_at(run, *found.place, stream.sites);
  // A record of like fields looks like several elements of an unrolled loop.
  if (record && record->type->bytes > 0 && record->type->bytes % stream.step_bytes == 0 &&
      stream.step_bytes * stream.elements % record->type->bytes == 0) {
    const u64 fetched_bytes = stream.fetched_bytes * (record->type->bytes / stream.step_bytes);
    const NewLayout split = split_layout(*record->type, record->fields);
    const NewLayout packed = packed_layout(*record->type, record->fields);
    // A new order is a far smaller edit than a split.
    const bool closes_holes =
        share(packed.bytes, fetched_bytes) <= 0.8 && (stream.is_dense() || 4 * packed.bytes <= 5 * split.bytes);
    if (closes_holes) {
      found.variant = "holes";
      found.explains = "bandwidth";
      left = share(packed.bytes, fetched_bytes);
    }
    if (closes_holes || split.fields.size() < record->fields.size())
      propose(*record->type, closes_holes ? packed : split, closes_holes, found);
  }
  if (stream.is_dense() && found.variant.empty()) return std::nullopt;
  found.saving = run.trials.run(hot.scope, Cause::memory, 0.18, [&](const Passage& passage, Altered& altered) {
    leave_streaming(stream.sites, left, passage, altered);
  });
  return found;
}

// The misses that follow another in the same record, each with the first one's step.
std::vector<std::pair<const Moment*, u16>> later_misses(const Examination& run, const Passage& passage,
                                                        const std::set<CodeAddress>& sites) {
  constexpr int one_visit = 200;  // in steps
  std::vector<std::pair<const Moment*, u16>> later;
  std::unordered_map<u64, u16> firsts;  // by the record's address
  for (const Moment& moment : passage.moments) {
    if (!moment.misses() || moment.data == 0 || !sites.contains(moment.address)) continue;
    const auto [first, is_new] =
        firsts.try_emplace(moment.data - run.profile.data.accesses.at(moment.address).offset.value_or(0), moment.index);
    if (moment.index - first->second > one_visit) first->second = moment.index;
    if (first->second != moment.index) later.emplace_back(&moment, first->second);
  }
  return later;
}

// Records that are visited in no order cost a miss for each line that holds a hot field.
std::optional<Candidate> in_scatter(const Examination& run, const HotCode& hot) {
  std::set<CodeAddress> missing = hot.accesses.dependent.sites;
  missing.insert(hot.accesses.independent.sites.begin(), hot.accesses.independent.sites.end());
  if (missing.empty()) return std::nullopt;
  const CodeAddress place = run.most_charged(missing, Cause::memory);
  const std::set<CodeAddress> sites = sites_in(hot.scope.tally([&](const Moment& each) {
    return each.instruction->accesses_memory() && run.structures.at(each.address) == run.structures.at(place);
  }));
  const std::optional<UsedRecord> record = record_at(run, place, sites);
  if (!record) return std::nullopt;
  std::vector<PlacedField> used = record->fields;
  std::erase_if(used, [](const PlacedField& each) { return !each.is_hot; });
  const u64 span = used.back().offset + used.back().bytes - used.front().offset;
  const u64 used_bytes = split_layout(*record->type, record->fields).bytes;
  const double misses =
      hot.scope.count([&](const Moment& each) { return each.misses() && sites.contains(each.address); });
  double later = 0;
  for (const Passage& passage : hot.scope.passages)
    later += static_cast<double>(later_misses(run, passage, sites).size());
  if (used_bytes > line_bytes || span < used_bytes + line_bytes / 2 || later < 0.15 * misses) return std::nullopt;
  Candidate found{.mechanism = "sparse-fields",
                  .variant = "order",
                  .cause = Cause::memory,
                  .place = place,
                  .evidence = {{"used_bytes", static_cast<double>(used_bytes)},
                               {"span_bytes", static_cast<double>(span)},
                               {"lines", misses / (misses - later)}},
                  .explains = "random-access"};
  propose(*record->type, hot_first_layout(*record->type, record->fields), false, found);
  found.saving = run.trials.run(hot.scope, Cause::memory, 0.35, [&](const Passage& passage, Altered& altered) {
    // Those were the cheaper misses already: they share the first one's page, in the TLB and in DRAM.
    Every is_saved{0.65};
    for (const auto& [moment, first] : later_misses(run, passage, sites)) {
      if (!is_saved()) continue;
      altered.make_hit(*moment);
      altered.trace.steps[moment->index].line_distance = static_cast<u16>(moment->index - first);
    }
  });
  return found;
}

}  // namespace

Candidates sparse_fields(const Examination& run, const HotCode& hot) {
  Candidates found;
  for (const AccessStream& stream : hot.accesses.streams) {
    if (stream.step_bytes == 0 || stream.walks_columns || stream.misses < 0.05 * hot.scope.iterations() ||
        found.size() == most_streams)
      continue;
    if (std::optional<Candidate> each = in_stream(run, hot, stream)) found.push_back(std::move(*each));
  }
  if (std::optional<Candidate> each = in_scatter(run, hot)) found.push_back(std::move(*each));
  return found;
}

}  // namespace whystall
