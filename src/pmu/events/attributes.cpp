#include "pmu/events/attributes.hpp"

#include <fmt/core.h>

#include "pmu/events/decode.hpp"

namespace whystall {

perf_event_attr attributes_of(const ResolvedEvent& event, const Encoding& encoding, bool several_core_pmus) {
  perf_event_attr attributes{};
  const Config config = encoding.config.value_or(Config{});
  if (encoding.generic) {
    attributes.type = encoding.generic->type;
    attributes.config = encoding.generic->config | (several_core_pmus ? u64{encoding.pmu->type.value_or(0)} << 32 : 0);
  } else {
    attributes.type = encoding.pmu->type.value_or(PERF_TYPE_RAW);
    attributes.config = config[0];
    attributes.config1 = config[1];
    attributes.config2 = config[2];
  }
  const Modifiers& modifiers = event.modifiers;
  attributes.bp_type = event.breakpoint_type;
  attributes.exclude_user = modifiers.excludes('u');
  attributes.exclude_kernel = modifiers.excludes('k');
  attributes.exclude_hv = modifiers.excludes('h');
  attributes.exclude_guest = modifiers.excludes('G');
  attributes.exclude_host = modifiers.excludes('H');
  attributes.exclude_idle = modifiers.has('I');
  attributes.pinned = modifiers.has('D');
  attributes.exclusive = modifiers.has('e');
  return attributes;
}

std::string perf_spelling(const ResolvedEvent& event, const Encoding& encoding, std::string_view pmu,
                          const std::vector<Term>& extra) {
  const std::string& letters = event.modifiers.letters;
  const std::string after_colon = letters.empty() ? "" : ':' + letters;
  if (event.kind != ResolvedEvent::Kind::hardware)
    return encoding.entry ? encoding.entry->name + after_colon : event.input;
  if (!encoding.config && encoding.terms.empty()) return encoding.is_unmapped ? "" : event.role + after_colon;
  const Config code = encoding.config ? effective_code(encoding) : Config{};
  // The name of an Arm PMU depends on the firmware, and a raw code needs none.
  if (encoding.pmu->is_assumed && pmu.starts_with("armv") && code[1] == 0 && extra.empty() && event.settings.empty())
    return fmt::format("r{:x}{}", code[0], after_colon);
  std::vector<Term> terms = encoding.config ? parse_terms(terms_for(code, *encoding.pmu)) : encoding.terms;
  append(terms, event.settings);
  append(terms, extra);
  return fmt::format("{}/{}/{}", pmu, terms_text(terms), letters);
}

}  // namespace whystall
