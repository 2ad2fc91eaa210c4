// The fields of an event, which the kernel's files took over from Intel's.
#include <fmt/core.h>

#include "base/text.hpp"
#include "pmu/events/catalog_readers.hpp"
#include "pmu/events/terms.hpp"

namespace whystall {
namespace {

struct FixedEvent {
  std::string_view name, terms, counters;
};

// The files give these a placeholder code, and number the counters in two ways.
constexpr auto fixed_events = std::to_array<FixedEvent>({
    {"INST_RETIRED.ANY", "event=0xc0", "fixed 0, or any"},
    {"INST_RETIRED.PREC_DIST", "event=0x0,umask=0x1", "fixed 0"},
    {"CPU_CLK_UNHALTED.THREAD", "event=0x3c", "fixed 1, or any"},
    {"CPU_CLK_UNHALTED.CORE", "event=0x3c", "fixed 1, or any"},
    {"CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c,any=1", "fixed 1, or any"},
    {"CPU_CLK_UNHALTED.REF_TSC", "event=0x0,umask=0x3", "fixed 2"},
    {"CPU_CLK_UNHALTED.REF", "event=0x0,umask=0x3", "fixed 2"},
    {"TOPDOWN.SLOTS", "event=0x0,umask=0x4", "fixed 3"},
    {"TOPDOWN_BAD_SPECULATION.ALL", "event=0x73", "fixed 4, or any"},
    {"TOPDOWN_FE_BOUND.ALL", "event=0x9c,umask=0x1", "fixed 5, or any"},
    {"TOPDOWN_RETIRING.ALL", "event=0xc2,umask=0x2", "fixed 6, or any"},
});

std::string said(const Json& value) {
  const std::string_view text = trim(value.view());
  return has_word("0 null na none tbd", lower(text)) ? "" : std::string{text};
}

// Reads a row's numbers, and remembers the first field that is none.
class Numbers {
 public:
  explicit Numbers(const Json& row) : row_{row} {}

  // Of a list, the first.
  u64 operator()(std::string_view key) {
    const Json value = row_[key];
    const std::string text = said(value);
    const std::optional<u64> number = text.empty() ? 0 : parse_number(cut(text, ',').first);
    if ((!number || value.size() > 0) && !fault) fault = value;
    return number.value_or(0);
  }

  std::optional<Json> fault;

 private:
  const Json& row_;
};

void add_extra_register(std::string& terms, Numbers& number) {
  const u64 index = number("MSRIndex");
  const u64 value = number("MSRValue");
  const std::string_view other = index == 0x3f7 ? "frontend" : "offcore_rsp";
  if (index != 0) add_term(terms, index == 0x3f6 ? "ldlat" : other, value);
}

std::string terms_in(const Json& row, Numbers& number) {
  constexpr auto plain = std::to_array<std::pair<std::string_view, std::string_view>>({{"CounterMask", "cmask"},
                                                                                       {"Invert", "inv"},
                                                                                       {"EdgeDetect", "edge"},
                                                                                       {"AnyThread", "any"},
                                                                                       {"Equal", "eq"},
                                                                                       {"PortMask", "ch_mask"},
                                                                                       {"FCMask", "fc_mask"},
                                                                                       {"NodeType", "type"},
                                                                                       {"RdWrMask", "rdwrmask"},
                                                                                       {"EnAllCores", "enallcores"},
                                                                                       {"EnAllSlices", "enallslices"},
                                                                                       {"SliceId", "sliceid"},
                                                                                       {"ThreadMask", "threadmask"}});
  std::string terms;
  if (row["ConfigCode"]) {
    add_term(terms, "config", number("ConfigCode"));
  } else if (row["EventidCode"]) {
    terms = "eventid=" + hex(number("EventidCode"));
  } else {
    add_term(terms, "event", number("EventCode") | number("ExtSel") << 8);
  }
  // Where a port or flow mask is given, the extension only repeats it.
  const u64 extension = number("PortMask") + number("FCMask") == 0 ? number("UMaskExt") | number("UMask2") : 0;
  add_term(terms, "umask", number("UMask") | extension << 8);
  for (const auto& [field, term] : plain) add_term(terms, term, number(field));
  add_extra_register(terms, number);
  if (contains(row["Filter"].text(), "=")) terms += ',' + row["Filter"].text();
  if (row["Filter"].text() == "Filter1") add_term(terms, "config1", number("FILTER_VALUE"));
  return terms;
}

void translate_fixed(Entry& entry, const Json& row) {
  const bool is_fixed = contains(lower(entry.counters), "fixed");
  if (entry.unit.empty() && (is_fixed || cut(entry.terms, ',').first == "event=0x0")) {
    const auto* fixed = std::ranges::find(fixed_events, upper(entry.name), &FixedEvent::name);
    if (fixed == fixed_events.end()) return;
    entry.terms = fixed->terms;
    entry.counters = fixed->counters;
    entry.counters_smt_off.clear();
  } else if (!entry.unit.empty() && cut(entry.terms, ',').first == "event=0x0") {
    // The PMU and code of a free-running counter are the kernel's choice, which Intel's files do not know.
    if (is_fixed) entry.terms = "event=0xff";
    if (row["CounterType"].text() == "FREERUN" || entry.name == "UNC_CLOCK.SOCKET") entry.terms.clear();
  }
}

}  // namespace

std::string pmu_of_unit(std::string_view unit) {
  constexpr auto odd = std::to_array<std::pair<std::string_view, std::string_view>>({{"cbo", "uncore_cbox"},
                                                                                     {"sbo", "uncore_sbox"},
                                                                                     {"qpi ll", "uncore_qpi"},
                                                                                     {"upi ll", "uncore_upi"},
                                                                                     {"imph-u", "uncore_arb"},
                                                                                     {"imc_dclk", "uncore_imc"},
                                                                                     {"l3pmc", "amd_l3"},
                                                                                     {"dfpmc", "amd_df"},
                                                                                     {"umcpmc", "amd_umc"}});
  std::string name = lower(unit);
  for (const auto& [spelt, pmu] : odd) name = name == spelt ? pmu : name;
  for (const std::string_view start : {"uncore_", "amd_", "hisi_", "imx", "ali_", "arm_"}) {
    if (name.starts_with(start)) return name;
  }
  return name.empty() || has_word("software tool", name) ? name : "uncore_" + name;
}

std::string description_in(const Json& row) {
  std::string longest;
  // Some files misspell the keys.
  for (const Json& member : row.items()) {
    if (!member.key().starts_with("PublicDescri") && !member.key().starts_with("BriefDescri")) continue;
    if (std::string text = said(member); text.size() > longest.size()) longest = std::move(text);
  }
  return longest.empty() && row.defaults() ? description_in(row.defaults()) : longest;
}

std::optional<Entry> event_in(Loader& loader, const Document& document, const Json& row, std::string unit) {
  Numbers number{row};
  Entry entry{.name = std::string{trim(row["EventName"].text())},
              .unit = std::move(unit),
              .terms = terms_in(row, number),
              .description = description_in(row),
              .source = document.source,
              .counters = said(row["Counter"]),
              .counters_smt_off = said(row["CounterHTOff"]),
              .errata = said(row["Errata"]),
              .period = said(row["SampleAfterValue"]),
              .scale = row["ScaleUnit"].text(),
              .compat = row["Compat"].text()};
  if (row["Counter"].text() == "0") entry.counters = "0";
  if (row["CounterHTOff"].text() == "0") entry.counters_smt_off = "0";
  entry.mark("deprecated", number("Deprecated") != 0 || entry.description.starts_with("This event is deprecated"));
  entry.mark("alone", number("TakenAlone") != 0);
  entry.mark("precise", number("PEBS") + number("Precise") != 0);
  entry.mark("only-precise", number("PEBS") == 2 || number("MSRIndex") == 0x3f6);
  translate_fixed(entry, row);
  if (entry.name.empty()) {
    loader.complain(document, row, "an event has no EventName");
  } else if (number.fault) {
    loader.complain(document, *number.fault,
                    fmt::format("{} of {} is '{}', which is not a number", number.fault->key(), entry.name,
                                shorten(number.fault->text(), 40)));
  } else {
    return entry;
  }
  return std::nullopt;
}

}  // namespace whystall
