#include "pmu/metrics/model.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "machine/topology.hpp"
#include "pmu/events/decode.hpp"
#include "pmu/events/generic.hpp"
#include "pmu/events/resolve.hpp"

namespace whystall {
namespace {

constexpr std::size_t deepest_reference = 64;

// The share of a thread's cycles in which its sibling is idle doubles its part of the core.
constexpr std::string_view per_thread_factor = "(1 + d_ratio(r23c, r13c))";

double count_scopes(Platform& platform, Aggregation aggregation) {
  std::set<Scope> scopes;
  for (const int cpu : platform.machine.online_cpus) scopes.insert(scope_of(platform.files, cpu, aggregation));
  return static_cast<double>(scopes.size());
}

std::string name_of_code(Sources& sources, const Encoding& encoding, std::string_view spelt) {
  const auto [code, modifiers] = cut(spelt, ':');
  const std::vector<Entry> names = decode(sources, encoding).exact;
  return fmt::format("{}{}{}", names.empty() ? code : names.front().name, modifiers.empty() ? "" : ":", modifiers);
}

std::string key_of(const ResolvedEvent& event) {
  std::string key;
  for (const char mode : {'u', 'k'}) key += event.modifiers.excludes(mode) ? '-' : mode;
  for (const Encoding& encoding : event.encodings) {
    const Config code =
        encoding.config ? effective_code(encoding) : Config{encoding.generic.value_or(GenericId{}).config, 0, 0, 1};
    key += fmt::format(" {} {:x} {:x} {:x} {}", encoding.pmu->name, code[0], code[1], code[3], encoding.factor);
  }
  return key;
}

}  // namespace

Model::Model(Sources& sources, std::size_t core, MetricSource source, ModelSettings settings)
    : sources_{&sources}, core_{core}, source_{std::move(source.kind)}, settings_{std::move(settings)} {
  for (Entry& entry : source.metrics) add_metric(std::move(entry));
}

std::size_t Model::add_metric(Entry entry) {
  Metric metric;
  const auto [end, error] = std::from_chars(entry.scale.data(), entry.scale.data() + entry.scale.size(), metric.factor);
  metric.unit = replace_all(trim(end), "percent", "%");
  metric.level = entry.is("node") ? parse_integer<int>(entry.level).value_or(0) : 0;
  // A node that names no unit is a fraction.
  if (metric.level > 0 && entry.scale.empty()) metric = {{}, 100, "%", metric.level, std::nullopt};
  metric.parent = entry.parent.empty() ? std::nullopt : find(entry.parent);
  metric_numbers_.try_emplace(lower(entry.name), metrics_.size());
  metric.entry = std::move(entry);
  metrics_.push_back(std::move(metric));
  bound_.emplace_back();
  return metrics_.size() - 1;
}

std::optional<std::size_t> Model::find(std::string_view name) const {
  const auto found = metric_numbers_.find(lower(name));
  return found == metric_numbers_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<double> Model::literal(const std::string& name) {
  Platform& platform = sources_->platform();
  const auto truth = [](bool holds) { return holds ? 1.0 : 0.0; };
  if (has_word("smt_on hyperthreading_on", name)) return truth(settings_.smt);
  if (name == "threads_per_core") return settings_.smt ? 2 : 1;
  if (name == "core_wide") return 1;  // where it is not, the events with `any` are replaced instead
  if (name == "target_cpu") return truth(settings_.is_core_wide);
  if (name == "has_pmem") return truth(!platform.files.list("/sys/bus/nd/devices").empty());
  if (has_word("num_packages socket_count", name)) return count_scopes(platform, Aggregation::socket);
  if (name == "num_dies") return count_scopes(platform, Aggregation::die);
  if (name == "num_cores") return count_scopes(platform, Aggregation::core);
  if (name == "cores_per_socket")
    return count_scopes(platform, Aggregation::core) / count_scopes(platform, Aggregation::socket);
  if (has_word("num_cpus num_cpus_online", name)) return static_cast<double>(platform.machine.online_cpus.size());
  if (const std::size_t units = name == "chas_per_socket" ? platform.pmus.matching("uncore_cha").size() : 0)
    return static_cast<double>(units);
  if (name != "slots") return std::nullopt;
  const u64 listed = parse_number(platform.files.value(pmu_file(sources_->core(core_).pmu, "caps/slots"))).value_or(0);
  return listed > 0 ? std::optional{static_cast<double>(listed)} : parse_real(sources_->recipe(core_)["slots"]);
}

std::optional<double> Model::known_value(const std::string& name) {
  if (name.starts_with('#')) return literal(lower(name.substr(1)));
  if (!name.ends_with(')')) return std::nullopt;
  const auto [function, rest] = cut(name, '(');
  const std::string argument{rest.substr(0, rest.size() - 1)};
  if (function == "strcmp_cpuid_str") {
    const CpuId& own = sources_->core(core_).cpu.id;
    const CpuId other = model_called(argument).value_or(CpuModel{}).id;
    return other.vendor == own.vendor && other.family == own.family && other.model == own.model &&
                   own.stepping >= other.stepping
               ? 1
               : 0;
  }
  const ResolvedEvent event = resolve_quietly(*sources_, argument);
  const auto present =
      std::ranges::count_if(event.encodings, [](const Encoding& each) { return each.core || !each.pmu->is_assumed; });
  return static_cast<double>(function == "has_event" ? std::min<std::ptrdiff_t>(present, 1) : present);
}

Model::Meaning Model::stand_in(const std::string& name, const std::string& formula) {
  if (formula.empty()) return {.why = fmt::format("it needs {}, which this machine does not offer", name)};
  return {Meaning::Kind::metric,
          add_metric({.name = "instead of " + name, .terms = formula, .flags = "metric helper"})};
}

Model::Meaning Model::meaning_of_event(const std::string& name) {
  ResolvedEvent event = resolve_quietly(*sources_, name);
  std::erase_if(event.encodings, [&](const Encoding& each) { return each.core.value_or(core_) != core_; });
  if (event.modifiers.has('R')) {
    const std::optional<std::size_t> usual = event.encodings.empty() || !event.encodings[0].entry
                                                 ? std::nullopt
                                                 : find(event.encodings[0].entry->name + ":retire_latency");
    return usual ? Meaning{Meaning::Kind::metric, *usual}
                 : Meaning{.why = "it needs a latency that only precise sampling can measure"};
  }
  const auto is_absent = [](const Encoding& each) {
    return each.is_unmapped || each.basis != Basis::direct || (!each.core && each.pmu->is_assumed);
  };
  if (event.encodings.empty() || event.kind == ResolvedEvent::Kind::tool ||
      std::ranges::any_of(event.encodings, is_absent))
    return {.why = fmt::format("it needs {}, which this {} lacks", name,
                               event.encodings.empty() ? "CPU or its catalog" : "machine")};
  if (settings_.smt && std::ranges::count(event.settings, "percore", &Term::key) > 0)
    return {.why = "it needs a sum over each core's two threads"};

  const Encoding& first = event.encodings.front();
  if (first.core && first.config && (*first.config)[0] < 0x40 &&
      !core_has(sources_->recipe(core_), *first.pmu, *first.config) && !first.pmu->aliases.empty())
    return {.why = fmt::format("it needs {}, which the PMU does not list", name)};
  const u64 code = first.core && first.config ? effective_code(first)[0] : 0;
  if (!settings_.has_slots && (code & 0xFF) == 0 && code >= 0x400 && sources_->recipe(core_).is_among("icelake+"))
    return stand_in(name, stand_in_formula(sources_->recipe(core_), code));
  if (!settings_.is_core_wide && !settings_.core_wide_codes.contains(code) && first.config &&
      value_in(*first.config, *first.pmu, "any") != 0) {
    const std::string own =
        fmt::format("\"r{:x}:{}\"", code & ~first.pmu->format("any")->mask, event.modifiers.letters);
    return stand_in(name, settings_.smt ? fmt::format("{} * {}", own, per_thread_factor) : own);
  }
  if (event.modifiers.letters.find_first_of("ukh") == std::string::npos && first.core)
    event.modifiers.letters += settings_.modes;
  const auto [at, is_new] = event_numbers_.try_emplace(key_of(event), events_.size());
  const bool is_raw =
      first.config && name.starts_with('r') && parse_number(fmt::format("0x{}", cut(name, ':').first.substr(1)));
  if (is_new && is_raw) event.input = name_of_code(*sources_, first, name);
  if (is_new) events_.push_back(std::move(event));
  return {Meaning::Kind::event, at->second};
}

Model::Meaning Model::meaning_of(const std::string& name) {
  using Kind = Meaning::Kind;
  const std::string plain = lower(name);
  if (const auto known = meanings_.find(plain); known != meanings_.end()) return known->second;
  Meaning meaning;
  if (const std::optional<std::size_t> metric = find(name)) {
    meaning = {Kind::metric, *metric};
  } else if (has_word("duration_time #durationtimeinseconds #durationtimeinmilliseconds", plain)) {
    meaning = {Kind::duration, 0, contains(plain, "milli") ? 1000.0 : 1.0};
  } else if (has_word("tsc msr/tsc/ #system_tsc_freq", plain) || plain.starts_with("msr/tsc,")) {
    // Formulas mean the ticks of the whole duration. A count of them covers only the time that something ran.
    meaning = {plain.starts_with('#') ? Kind::tsc_rate : Kind::tsc_ticks};
    uses_tsc_ = true;
  } else if (name.starts_with('#') || name.ends_with(')')) {
    const std::optional<double> value = known_value(name);
    meaning = value ? Meaning{Kind::constant, 0, *value}
                    : Meaning{.why = fmt::format("it needs {}, which is not known here", name)};
  } else {
    meaning = meaning_of_event(name);
  }
  return meanings_[plain] = meaning;
}

std::optional<std::size_t> Model::event_called(const std::string& name) {
  const Meaning meaning = meaning_of(name);
  return meaning.kind == Meaning::Kind::event ? std::optional{meaning.number} : std::nullopt;
}

Model::Needs Model::bind(std::size_t metric) {
  Bound& bound = bound_[metric];
  const Entry& entry = metrics_[metric].entry;
  if (!bound.formula) {
    Expected<Formula> formula = Formula::parse(entry.terms);
    if (!formula)
      return {{},
              Problem{"", fmt::format("the formula of {} is wrong: {} ({})", entry.name, formula.problem().cause,
                                      entry.source)},
              true};
    bound.formula = std::move(*formula);
    bound.meanings.resize(bound.formula->names().size());
  }
  const std::vector<std::string>& names = bound.formula->names();
  const auto known = [&](std::size_t name) -> std::optional<double> {
    if (!names[name].starts_with('#') && !names[name].ends_with(')')) return std::nullopt;
    const Meaning& meaning = bound.meanings[name].emplace(meaning_of(names[name]));
    return meaning.kind == Meaning::Kind::constant ? std::optional{meaning.value} : std::nullopt;
  };
  Needs found;
  for (const std::size_t name : bound.formula->needed(known)) {
    const Meaning meaning = bound.meanings[name].emplace(meaning_of(names[name]));
    if (meaning.kind == Meaning::Kind::missing) return {{}, Problem{"", meaning.why}};
    if (meaning.kind == Meaning::Kind::event && refused_.contains(meaning.number))
      return {{}, refused_.at(meaning.number)};
    if (meaning.kind == Meaning::Kind::event) found.events.insert(meaning.number);
    if (meaning.kind != Meaning::Kind::metric) continue;
    if (bound_[meaning.number].is_being_bound || depth_ > deepest_reference) {
      const std::string fault = depth_ > deepest_reference
                                    ? "is at the end of too long a chain of metrics"
                                    : "is in a cycle with " + metrics_[meaning.number].entry.name;
      return {{}, Problem{"", fmt::format("{} {} ({})", entry.name, fault, entry.source)}, true};
    }
    const Needs& inner = needs(meaning.number);
    if (inner.fault) return inner;
    found.events.insert(inner.events.begin(), inner.events.end());
  }
  return found;
}

const Model::Needs& Model::needs(std::size_t metric) {
  Bound& bound = bound_.at(metric);
  if (bound.needs) return *bound.needs;
  bound.is_being_bound = true;
  ++depth_;
  bound.needs = bind(metric);
  --depth_;
  bound.is_being_bound = false;
  return *bound.needs;
}

void Model::refuse(std::size_t event, const Problem& problem) {
  refused_[event] = problem;
  for (Bound& bound : bound_) {
    if (bound.needs && bound.needs->events.contains(event)) bound.needs = {{}, problem};
  }
}

std::vector<BoundMetric> Model::bound() const {
  std::vector<BoundMetric> all;
  all.reserve(metrics_.size());
  for (const Metric& own : metrics_) {
    const Bound& bound = bound_[all.size()];
    BoundMetric& metric =
        all.emplace_back(BoundMetric{own.entry.name, "", "", own.unit, own.factor, own.level, own.parent, ""});
    if (!bound.needs) continue;
    metric.description = own.entry.description;
    metric.locate = own.entry.locate == "#NA" ? "" : own.entry.locate;
    metric.threshold = own.entry.threshold;
    if (bound.needs->fault) continue;
    metric.formula = bound.formula;
    metric.events = bound.needs->events;
    for (const std::optional<Meaning>& meaning : bound.meanings)
      metric.operands.push_back(meaning ? Operand{meaning->kind, meaning->number, meaning->value} : Operand{});
  }
  return all;
}

}  // namespace whystall
