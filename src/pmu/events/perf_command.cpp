#include "pmu/events/perf_command.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "pmu/events/attributes.hpp"
#include "pmu/events/resolve.hpp"

namespace whystall {
namespace {

// The options that take a value, which must not be mistaken for the command to measure.
struct Subcommand {
  std::string_view name, letters, words;
};

constexpr auto subcommands = std::to_array<Subcommand>({
    {"stat", "CDeGIMoprtxb",
     "cpu delay event cgroup interval-print metrics output pid repeat tid field-separator bpf-prog bpf-attr-map "
     "control cputype "
     "filter for-each-cgroup interval-count log-fd post pre td-level timeout pfm-events pmu-filter"},
    {"record", "cCDeFGjkmoprtu",
     "count cpu delay event freq cgroup branch-filter clockid mmap-pages output pid realtime tid uid affinity "
     "call-graph clang-opt "
     "clang-path control filter max-size mmap-flush num-thread-synthesize proc-map-timeout switch-max-files "
     "switch-output-event "
     "synth vmlinux pfm-events setup-filter off-cpu-thresh"},
    {"top", "cCdDeEfFGjkmMprstuw",
     "count cpu delay event entries count-filter freq cgroup branch-filter vmlinux mmap-pages disassembler-style pid "
     "realtime sort "
     "tid uid column-widths call-graph comms dsos fields group-sort-idx ignore-callees kallsyms max-stack "
     "num-thread-synthesize "
     "objdump addr2line percent-limit percentage prefix prefix-strip proc-map-timeout switch-off switch-on "
     "sym-annotate symbols "
     "symfs pfm-events filter"},
});

// Where a list of events stands: in which argument, and from which byte.
struct Place {
  std::size_t argument, offset;
};

struct Scan {
  std::vector<Place> lists;
  bool samples = false;
  bool sets_rate = false;
};

// Notes an option with a value, and returns how many arguments it takes up.
std::size_t scan_option(const Subcommand& subcommand, const std::vector<std::string>& arguments, std::size_t at,
                        Scan& scan) {
  const std::string& argument = arguments[at];
  std::string name;
  std::size_t value_at = 0;
  if (argument.starts_with("--")) {
    name = cut(argument, '=').first.substr(2);
    value_at = name.size() + 3;
    // perf takes abbreviations. The shortest ones may be of flags.
    const std::vector<std::string_view> known = words(subcommand.words);
    const auto whole = std::ranges::find_if(known, [&](std::string_view word) {
      return word == name || ((name.size() > 2 || name == "ev") && word.starts_with(name));
    });
    if (whole == known.end() || has_word("group branch-any", name)) return 1;
    if (!holds(known, name)) name = *whole;
  } else {
    const std::size_t letter = argument.find_first_of(subcommand.letters, 1);
    // An option whose value is optional takes the rest of the argument.
    if (letter == std::string::npos || (subcommand.name == "record" && argument.find_first_of("ISz") < letter) ||
        (subcommand.name == "top" && argument[letter] == 'D'))
      return 1;
    name = argument[letter];
    value_at = letter + 1;
  }
  const bool is_apart = argument.starts_with("--") ? !contains(argument, "=") : value_at == argument.size();
  const Place place = is_apart ? Place{at + 1, 0} : Place{at, value_at};
  if ((name == "e" || name == "event") && place.argument < arguments.size()) scan.lists.push_back(place);
  scan.sets_rate = scan.sets_rate || has_word("c F count freq", name);
  return is_apart ? 2 : 1;
}

Scan scan_arguments(const std::vector<std::string>& arguments) {
  Scan scan;
  std::size_t at = 0;
  while (at < arguments.size() && arguments[at].starts_with('-'))
    at += has_word("--debug --buildid-dir --debugfs-dir --debug-file", arguments[at]) ? 2U : 1U;
  const auto* subcommand =
      std::ranges::find(subcommands, at < arguments.size() ? arguments[at] : "", &Subcommand::name);
  if (subcommand == subcommands.end()) return scan;
  scan.samples = subcommand->name != "stat";
  bool may_record = !scan.samples;  // perf stat record
  for (++at; at < arguments.size() && arguments[at] != "--";) {
    if (arguments[at].size() > 1 && arguments[at].starts_with('-')) {
      at += scan_option(*subcommand, arguments, at, scan);
    } else if (std::exchange(may_record, false) && arguments[at] == "record") {
      ++at;
    } else {
      break;
    }
  }
  return scan;
}

class Translator {
 public:
  Translator(Sources& sources, const Scan& scan, std::vector<Finding>& findings)
      : sources_{sources}, scan_{scan}, findings_{findings} {}

  Expected<std::string> list(const std::string& text) {
    const Expected<std::vector<SpeltGroup>> groups = parse_event_list(text);
    if (!groups) return text;  // perf will say what is wrong, or knows a syntax that is newer
    changed_ = false;
    std::vector<std::string> pieces;
    for (const SpeltGroup& each : *groups) {
      if (const std::optional<Problem> problem = group(each, pieces)) return *problem;
    }
    return changed_ ? join(pieces, ",") : text;
  }

 private:
  // A member's spelling for each core PMU, or under "" the one spelling that serves all.
  using Spellings = std::map<std::string, std::string>;

  std::optional<Problem> group(const SpeltGroup& given, std::vector<std::string>& pieces) {
    std::vector<Spellings> members;
    std::vector<std::string> pmus;
    for (const std::string& member : given.members) {
      Expected<Spellings> spellings = event(member);
      if (!spellings) return spellings.problem();
      for (const auto& [pmu, spelling] : *spellings) add_once(pmus, pmu);
      members.push_back(std::move(*spellings));
    }
    for (const std::string& member : pmus.size() > 1 ? given.members : std::vector<std::string>{}) {
      const ResolvedEvent known = resolve_quietly(sources_, member);
      if (known.names_pmu && !known.encodings.empty() && known.encodings[0].core)
        add_once(pmus, known.encodings[0].pmu->name);
    }
    if (pmus.size() > 1) std::erase(pmus, "");
    std::ranges::sort(pmus, {}, [](const std::string& pmu) { return std::pair{pmu != "cpu_core", pmu}; });
    // A group cannot span PMUs, so a hybrid gets one for each.
    for (const std::string& pmu : pmus) {
      std::vector<std::string> spelt;
      for (std::size_t i = 0; i < members.size(); ++i) {
        if (members[i].contains(pmu)) spelt.push_back(members[i][pmu]);
        if (!pmu.empty() && members[i].contains("")) append(spelt, on_pmu(given.members[i], pmu, pmu == pmus.front()));
      }
      const std::string modifiers = given.modifiers.empty() ? "" : ':' + given.modifiers;
      pieces.push_back(given.is_group ? fmt::format("{}{{{}}}{}", given.name, join(spelt, ","), modifiers)
                                      : spelt.at(0));
    }
    return std::nullopt;
  }

  // A member that perf knows, beside others that had to be split by PMU.
  std::vector<std::string> on_pmu(const std::string& member, const std::string& pmu, bool is_first) {
    const ResolvedEvent known = resolve_quietly(sources_, member);
    if (std::ranges::none_of(known.encodings, [](const Encoding& each) { return each.core.has_value(); }))
      return is_first ? std::vector{member} : std::vector<std::string>{};
    for (const Encoding& encoding : known.encodings) {
      if (encoding.pmu->name != pmu) continue;
      if (known.names_pmu) return {member};
      return {encoding.config && (encoding.basis == Basis::direct || encoding.formula == encoding.entry->name)
                  ? spell(known, encoding, pmu, true)
                  : fmt::format("{}/{}/{}", pmu, known.role, known.modifiers.letters)};
    }
    return {};
  }

  [[nodiscard]] std::string spell(ResolvedEvent event, const Encoding& encoding, std::string_view pmu,
                                  bool several_pmus) const {
    std::vector<Term> extra;
    const bool has_rate = scan_.sets_rate || std::ranges::any_of(event.settings, [](const Term& term) {
                            return term.key == "period" || term.key == "freq";
                          });
    if (scan_.samples && !has_rate && encoding.entry && parse_number(encoding.entry->period))
      extra.push_back({"period", encoding.entry->period});
    if (scan_.samples && encoding.entry && encoding.entry->is("only-precise") && event.modifiers.precision() == 0)
      event.modifiers.letters += "pp";
    extra.push_back({"name", perf_label(event, encoding, several_pmus)});
    return perf_spelling(event, encoding, pmu, extra);
  }

  static bool looks_like_a_vendors(const std::string& text) {
    return contains(text, "::") || (text.find_first_of("._") != std::string::npos && !contains(text, "/") &&
                                    (!contains(text, ":") || contains(text, ".")));
  }

  Expected<Spellings> event(const std::string& text) {
    ResolvedEvent resolved = resolve_quietly(sources_, text);
    if (resolved.failure && resolved.failure->id == "unknown-event") {
      // perf has tables of its own, so the name may still be good.
      if (looks_like_a_vendors(text)) findings_.push_back(resolve(sources_, text).failure.value());
      return Spellings{{"", text}};
    }
    const bool is_plain = resolved.failure ? contains(text, "/") || !contains(text, ".") : resolved.perf_knows;
    if (!is_plain && resolved.failure)
      return Problem{resolved.failure->what, resolved.failure->cause, resolved.failure->remedy};
    const bool is_sum = std::ranges::any_of(resolved.encodings, [](const Encoding& each) {
      return each.basis != Basis::direct && each.formula != each.entry->name;
    });
    if (is_sum && !generic_to_perf(resolved))
      return Problem{fmt::format("cannot give '{}' to perf", text), "on this CPU it is a formula, not one event",
                     "use whystall stat"};
    if (is_sum) {
      findings_.push_back({"generic-unmapped",
                           fmt::format("perf may not be able to count {}", text),
                           "on this CPU it is a formula, not one event",
                           "use whystall stat",
                           {text}});
      return Spellings{{"", text}};
    }
    lint(sources_, resolved);
    append(findings_, resolved.findings);
    if (is_plain) return Spellings{{"", text}};
    changed_ = true;
    const Encoding& first = resolved.encodings.front();
    if (first.generic && first.basis == Basis::direct && !resolved.names_pmu && resolved.settings.empty() &&
        resolved.label.empty())
      return Spellings{
          {"", resolved.role + (resolved.modifiers.letters.empty() ? "" : ':' + resolved.modifiers.letters)}};
    // perf finds the units of an uncore PMU by the start of their name.
    if (!first.core)
      return Spellings{
          {"", spell(resolved, first, resolved.encodings.size() > 1 ? pmu_family(first.pmu->name) : first.pmu->name,
                     false)}};
    Spellings spellings;
    for (const Encoding& encoding : resolved.encodings) {
      if (encoding.config || !encoding.terms.empty())
        spellings[sources_.core_count() > 1 ? encoding.pmu->name : ""] =
            spell(resolved, encoding, encoding.pmu->name, resolved.encodings.size() > 1);
    }
    return spellings.empty() ? Spellings{{"", text}} : spellings;
  }

  static bool generic_to_perf(const ResolvedEvent& event) { return event.role.ends_with("end"); }

  Sources& sources_;
  const Scan& scan_;
  std::vector<Finding>& findings_;
  bool changed_ = false;
};

}  // namespace

std::string perf_label(const ResolvedEvent& event, const Encoding& encoding, bool several_pmus) {
  if (!event.label.empty())
    return event.label.find_first_of(":=,/ ") == std::string::npos ? event.label : '\'' + event.label + '\'';
  std::string name = several_pmus && !event.names_pmu ? encoding.pmu->name + '_' + event.input : event.input;
  std::ranges::replace_if(
      name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.' && c != '-'; }, '_');
  while (name.ends_with('_')) name.pop_back();
  // These would be read as a number or a raw code.
  return name[0] <= '9' || (name[0] == 'r' && parse_integer(name.substr(1), 16)) ? "code_" + name : name;
}

Expected<PerfCommand> translate_for_perf(Sources& sources, std::vector<std::string> arguments) {
  PerfCommand command;
  const Scan scan = scan_arguments(arguments);
  Translator translator{sources, scan, command.findings};
  for (const auto& [number, offset] : scan.lists) {
    const Expected<std::string> list = translator.list(arguments[number].substr(offset));
    if (!list) return list.problem();
    arguments[number].replace(offset, std::string::npos, *list);
  }
  command.arguments = {"perf"};
  append(command.arguments, std::move(arguments));
  return command;
}

}  // namespace whystall
