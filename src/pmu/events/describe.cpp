#include "pmu/events/describe.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "pmu/events/attributes.hpp"
#include "pmu/events/decode.hpp"
#include "pmu/events/generic.hpp"

namespace whystall {
namespace {

Fields attribute_fields(const perf_event_attr& given, unsigned precision) {
  Fields fields{{"type", given.type},
                {"config", given.config},
                {"config1", given.config1},
                {"config2", given.config2},
                {"bp_type", given.bp_type},
                {"exclude_user", given.exclude_user},
                {"exclude_kernel", given.exclude_kernel},
                {"exclude_hv", given.exclude_hv},
                {"exclude_guest", given.exclude_guest},
                {"exclude_host", given.exclude_host},
                {"exclude_idle", given.exclude_idle},
                {"pinned", given.pinned},
                {"exclusive", given.exclusive},
                {"precise_ip", precision}};
  std::erase_if(
      fields, [](const auto& field) { return field.second == 0 && field.first != "type" && field.first != "config"; });
  return fields;
}

void take_facts(EventCode& code, const Entry& entry) {
  code.description = entry.description;
  code.counters = entry.counters;
  code.counters_smt_off = entry.counters_smt_off == entry.counters ? "" : entry.counters_smt_off;
  code.errata = entry.errata;
  code.source = entry.source;
  code.is_architectural = entry.is("architectural");
  code.is_alone = entry.is("alone");
  code.is_precise = entry.is("precise");
  code.period = parse_number(entry.period);
}

void add_name(std::vector<std::string>& names, const std::string& name) {
  // Arm's files leave some events unnamed, and those go by their code.
  if (name.starts_with('r') && parse_integer(name.substr(1), 16)) return;
  if (std::ranges::none_of(names, [&](const std::string& each) { return same_name(each, name); }))
    names.push_back(name);
}

void add_perf_names(Sources& sources, const Encoding& encoding, std::vector<std::string>& names) {
  const Config code = effective_code(encoding);
  for (const GenericEvent& generic : encoding.core ? generic_events() : std::vector<GenericEvent>{}) {
    ResolvedEvent unused;
    if (generic.kind == ResolvedEvent::Kind::hardware &&
        kernel_mapping(sources, *encoding.core, generic, unused).config == code)
      add_name(names, generic.name);
  }
  for (const Alias& alias : encoding.pmu->aliases) {
    if (const Expected<Config> its = pack(parse_terms(alias.terms), *encoding.pmu); its && *its == code)
      add_name(names, alias.name);
  }
}

// The entry that says most about a code: the one that the user named, unless a catalog knows it better.
void add_vendor_names(Sources& sources, const ResolvedEvent& event, const Encoding& encoding, EventCode& code) {
  Decoded decoded = decode(sources, encoding);
  const Index& index = sources.index(encoding.core.value_or(0));
  const auto is_asked = [&](const Entry& entry) {
    // The counter that the kernel means by ref-cycles, whichever of its two codes it uses.
    return encoding.entry ? same_name(entry.name, encoding.entry->name)
                          : event.role == "ref-cycles" && entry.name.ends_with("REF_TSC");
  };
  if (event.role == "ref-cycles" && sources.core(0).cpu.id.vendor == Vendor::intel)
    add_name(code.names, "CPU_CLK_UNHALTED.REF_TSC");
  // Without either, the name that the recipe uses is the best known.
  const Recipe& recipe = sources.recipe(encoding.core.value_or(0));
  put_first(decoded.exact,
            [&](const Entry& entry) { return recipe.event(entry.name) != nullptr && !entry.is("deprecated"); });
  put_first(decoded.exact, [&](const Entry& entry) { return entry.spelling.empty() || !recipe.doubts(entry.name); });
  put_first(decoded.exact, is_asked);
  for (const Entry& entry : decoded.exact) {
    // libpfm4's names are not always the vendor's, so beside a catalog they appear only in its own spelling.
    const bool stands = !sources.has_catalog(encoding.core.value_or(0)) && !recipe.doubts(entry.name) &&
                        index.events_called(entry.name).front().terms == entry.terms;
    if (entry.spelling.empty() || stands) add_name(code.names, entry.name);
  }
  if (!decoded.exact.empty()) {
    take_facts(code, decoded.exact.front());
  } else if (decoded.nearest && decoded.is_known) {
    add_name(code.names, decoded.nearest->name + decoded.modifiers);
    take_facts(code, *decoded.nearest);
    code.description = fmt::format("It has no name of its own, and is {} with {}. That event: {}",
                                   decoded.nearest->name, decoded.modifiers, code.description);
  }
  add_perf_names(sources, encoding, code.names);
  for (const Entry& entry : decoded.exact) {
    if (!entry.spelling.empty()) add_name(code.names, entry.spelling);
  }
}

EventCode code_of(Sources& sources, const ResolvedEvent& event, const Encoding& encoding, std::size_t units) {
  EventCode code;
  code.pmu = units > 1 ? pmu_family(encoding.pmu->name) : encoding.pmu->name;
  code.cpu = encoding.core ? sources.title(*encoding.core) : "";
  code.units = units;
  code.type = encoding.pmu->type;
  code.config = encoding.config;
  code.factor = encoding.factor;
  code.unit = encoding.unit;
  code.perf = perf_spelling(event, encoding, code.pmu);
  if (encoding.entry) take_facts(code, *encoding.entry);
  const std::optional<GenericEvent> generic = generic_called(event.role);
  if (generic && !encoding.entry) {
    code.description = generic->description;
    code.source = "perf";
  }
  if (event.kind != ResolvedEvent::Kind::hardware) code.is_architectural.reset();
  if (encoding.config && event.kind == ResolvedEvent::Kind::hardware) {
    code.fields = unpack(*encoding.config, *encoding.pmu);
    add_vendor_names(sources, event, encoding, code);
  } else if (encoding.generic && !encoding.is_unmapped) {
    // Only the kernel knows the code, so perf's own numbers are the encoding.
    code.type = encoding.generic->type;
    code.config = Config{encoding.generic->config};
  }

  if (encoding.entry && (!encoding.config || code.names.empty())) add_name(code.names, encoding.entry->name);
  if (generic && encoding.basis == Basis::direct) add_name(code.names, generic->name);
  if (encoding.generic || (code.config && code.type))
    code.attributes =
        attribute_fields(attributes_of(event, encoding, sources.core_count() > 1), event.modifiers.precision());
  return code;
}

}  // namespace

EventAnswer describe(Sources& sources, const ResolvedEvent& event) {
  EventAnswer answer{event.input, "", {}, event.findings, event.failure.has_value()};
  if (event.failure) answer.findings = {*event.failure};
  std::vector<std::string> formulas;
  for (auto at = event.encodings.begin(); at != event.encodings.end();) {
    const auto is_twin = [&](const Encoding& other) {
      return !other.core && !at->core && pmu_family(other.pmu->name) == pmu_family(at->pmu->name);
    };
    const auto end = std::find_if_not(at + 1, event.encodings.end(), is_twin);
    answer.codes.push_back(code_of(sources, event, *at, static_cast<std::size_t>(end - at)));
    if (at->basis != Basis::direct && at->formula != at->entry->name)
      add_once(formulas, sources.core_count() > 1 ? fmt::format("{} on {}", at->formula, at->pmu->name) : at->formula);
    if (!at->terms.empty()) {
      answer.findings.push_back({"no-pmu",
                                 "its config cannot be worked out",
                                 fmt::format("only a machine with the PMU {} says where its terms go", at->pmu->name),
                                 "run this there, or give its machine file with --machine",
                                 {event.input}});
    }
    at = end;
  }
  answer.formula = join(formulas, "; ");
  return answer;
}

}  // namespace whystall
