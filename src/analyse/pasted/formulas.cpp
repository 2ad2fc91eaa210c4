#include "analyse/pasted/formulas.hpp"

#include <fmt/core.h>

#include "analyse/pasted/names.hpp"
#include "pmu/events/perf_command.hpp"
#include "pmu/events/resolve.hpp"
#include "pmu/metrics/evaluate.hpp"

namespace whystall {
namespace {

constexpr u64 any_thread = 1 << 21;

// Older versions of perf count top-down without these.
bool is_small_correction(const ResolvedEvent& event) {
  return has_word("int_misc.uop_dropping int_misc.clears_count br_mis_pred stall_frontend_flush", lower(event.input));
}

bool needs_both_threads(Sources& sources, std::size_t core) {
  return sources.recipe(core).is_among("sandybridge+ !icelake");
}

std::vector<ModelSettings> settings_to_try(Sources& sources, std::size_t core, const CodeKeys& keys,
                                           const FormulaChoice& choice) {
  ModelSettings settings;
  bool shows_smt = false;
  for (const auto& [name, key] : keys) {
    const u64 code =
        key.starts_with(' ') ? parse_number(fmt::format("0x{}", cut(key.substr(1), ' ').first)).value_or(0) : 0;
    if ((code & any_thread) != 0) settings.core_wide_codes.insert(code);
    shows_smt = shows_smt || (code & any_thread) != 0 || code == 0x23C;
  }
  settings.smt =
      choice.smt.value_or(shows_smt && needs_both_threads(sources, core)) && sources.core(core).role != "cpu_atom";
  std::vector<ModelSettings> all{settings};
  if (needs_both_threads(sources, core) && settings.smt) all.emplace_back(settings).is_core_wide = false;
  if (needs_both_threads(sources, core) && settings.smt && !choice.smt) all.emplace_back(settings).smt = false;
  if (sources.recipe(core).is_among("icelake+")) all.emplace_back(settings).has_slots = false;
  return all;
}

struct Group {
  EventSet events;
  std::map<std::size_t, double> counts;
  double running_percent = 0;
};

}  // namespace

FittedFormulas::FittedFormulas(Model model, const CodeKeys& keys, int level) : model_{std::move(model)} {
  std::vector<std::size_t> wanted;
  for (std::size_t metric = 0; metric < model_.metrics().size(); ++metric) {
    const int own = model_.metrics()[metric].level;
    if (own > 0 && own <= level && !model_.needs(metric).fault) wanted.push_back(metric);
  }
  EventSet counted;
  for (std::size_t number = 0; number < model_.events().size(); ++number) {
    const ResolvedEvent& event = model_.events()[number];
    const Encoding& first = event.encodings.front();
    const std::string key = first.config ? code_key(first) : "?";
    const std::string label = perf_label(event, first, false);
    for (const auto& [name, code] : keys) {
      if (code != key && !(code.empty() && same_name(read_printed_name(name).spelling, label))) continue;
      events_.emplace(name, number);
      counted.insert(number);
    }
  }
  for (const std::size_t metric : wanted) {
    const EventSet& needed = model_.needs(metric).events;
    EventSet absent;
    std::ranges::set_difference(needed, counted, std::inserter(absent, absent.end()));
    const Model::Metric& node = model_.metrics()[metric];
    const bool is_close =
        absent.size() < needed.size() && node.level <= 2 && !contains(lower(node.entry.name), "mispredict") &&
        std::ranges::all_of(absent, [&](std::size_t event) { return is_small_correction(model_.events()[event]); });
    const bool has_parent = !node.parent || holds(nodes_, *node.parent);
    (has_parent && (absent.empty() || is_close) ? nodes_ : missing_).push_back(metric);
    if (nodes_.empty() || nodes_.back() != metric) continue;
    zeros_.merge(absent);
    roots_ += node.level == 1 ? 1U : 0U;
  }
}

std::optional<FittedFormulas> FittedFormulas::fit(Sources& sources, std::size_t core, const CodeKeys& keys,
                                                  const FormulaChoice& choice, std::vector<Finding>& findings) {
  std::optional<FittedFormulas> best;
  const auto merit = [](const FittedFormulas& each) {
    return std::tuple{each.roots_, each.nodes_.size(), -static_cast<i64>(each.zeros_.size())};
  };
  for (const MetricSource& source : metric_sources(sources, core)) {
    if (!source.has_tree || source.metrics.front().name.ends_with("_stalled_cycles")) continue;
    for (const ModelSettings& settings : settings_to_try(sources, core, keys, choice)) {
      FittedFormulas fitted{{sources, core, source, settings}, keys, choice.level.value_or(9)};
      if (!best || merit(fitted) > merit(*best)) best.emplace(std::move(fitted));
    }
  }
  if (best) best->metrics_ = best->model_.bound();
  if (best && (best->roots_ > 0 || choice.level)) append(findings, best->findings(sources, choice));
  return best && best->roots_ > 0 ? std::move(best) : std::nullopt;
}

std::vector<Finding> FittedFormulas::findings(Sources& sources, const FormulaChoice& choice) {
  std::vector<Finding> found;
  std::vector<std::string> nodes;
  std::vector<std::string> events;
  for (const std::size_t metric : missing_) {
    if (model_.metrics()[metric].level > choice.level.value_or(1)) continue;
    nodes.push_back(model_.metrics()[metric].entry.name);
    for (const std::size_t event : model_.needs(metric).events) {
      if (std::ranges::none_of(events_, [&](const auto& entry) { return entry.second == event; }))
        add_once(events, model_.events()[event].input);
    }
  }
  if (!nodes.empty())
    found.push_back({"not-computed", "some nodes are left out",
                     events.empty() ? "their parents are" : "they need counts of " + enumerate(events), "", nodes});
  events.clear();
  for (const std::size_t event : zeros_) events.push_back(model_.events()[event].input);
  if (!events.empty())
    found.push_back({"substituted", "the shares lack the vendor's correction",
                     fmt::format("it needs {}, and may move a few points between the nodes", enumerate(events)), ""});
  const ModelSettings& settings = model_.settings();
  if (roots_ == 0 || !needs_both_threads(sources, model_.core())) return found;
  if (!settings.smt && !choice.smt) {
    found.push_back({"smt-assumed", "the shares hold only if the core's other thread was idle or off",
                     "before Ice Lake the formulas depend on that, and the text does not say",
                     "say --smt off if it was; else count again as `whystall --smt on --print` shows"});
  } else if (settings.smt && !settings.is_core_wide) {
    found.push_back(
        {"smt-estimate", "the shares are estimates for one thread",
         "before Ice Lake the formulas hold for a whole core, and the cycles of its other thread were not counted",
         ""});
  }
  return found;
}

std::vector<Node> FittedFormulas::tree(std::span<const Count> rows, const TimeConstants& times) const {
  // perf prints a group's members together, and they ran for the same share of the time.
  std::deque<Group> groups;
  std::map<std::size_t, std::pair<double, double>> pooled;
  for (const Count& row : rows) {
    const auto [first, last] = events_.equal_range(row.event);
    if (first == last || !row.value || row.is_suspect) continue;
    if (groups.empty() || groups.back().running_percent != row.running_percent() ||
        groups.back().events.contains(first->second)) {
      groups.push_back({zeros_, {}, row.running_percent()});
    }
    for (auto entry = first; entry != last; ++entry) {
      groups.back().events.insert(entry->second);
      groups.back().counts[entry->second] = *row.value;
      auto& [sum, weight] = pooled[entry->second];
      sum += *row.value * std::max(row.running_percent(), 0.01);
      weight += std::max(row.running_percent(), 0.01);
    }
  }
  MetricInputs inputs{{}, {}, times.duration_s, times.tsc_hz};
  for (const Group& group : groups) inputs.groups.push_back(&group.events);
  inputs.count = [&](std::size_t event, const EventSet* together) -> std::optional<double> {
    if (zeros_.contains(event)) return 0;
    if (together != nullptr)
      return std::ranges::find(groups, together, [](const Group& group) { return &group.events; })->counts.at(event);
    return pooled.contains(event) ? std::optional{pooled.at(event).first / pooled.at(event).second} : std::nullopt;
  };
  const std::vector<std::optional<double>> values = evaluate(metrics_, nodes_, inputs);
  std::map<std::size_t, double> known;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::optional<std::size_t> parent = model_.metrics()[nodes_[i]].parent;
    if (values[i] && (!parent || known.contains(*parent))) known[nodes_[i]] = *values[i];
  }
  std::vector<Node> nodes;
  for (const auto& [metric, value] : known) {
    Node& node = nodes.emplace_back(node_for(metrics_, metric, value));
    node.coverage_percent = 100;
    node.is_flagged = is_flagged(metrics_, metric, known);
  }
  return nodes;
}

std::vector<Count> derived_stalls(Sources& sources, std::size_t core, const CodeKeys& keys, std::span<const Count> rows,
                                  std::vector<Finding>& findings) {
  std::vector<Count> derived;
  for (const char* kind : {"frontend", "backend", "memory", "l2", "l2-miss", "l3", "dram"}) {
    const std::string role = fmt::format("stalled-cycles-{}", kind);
    if (std::ranges::any_of(rows, [&](const Count& row) { return row.role == role && row.value; })) continue;
    const ResolvedEvent event = resolve_quietly(sources, role);
    std::optional<Count> sum;
    for (const Encoding& part : event.encodings) {
      if (part.core != core) continue;
      const auto source = std::ranges::find_if(rows, [&](const Count& row) {
        return part.config && row.value && !row.is_suspect && keys.contains(row.event) &&
               keys.find(row.event)->second == code_key(part);
      });
      if (source == rows.end()) {
        sum.reset();
        break;
      }
      const double value = (sum ? sum->value.value_or(0) : 0) + part.factor * *source->value;
      sum = *source;
      sum->event = sum->role = role;
      sum->value = value;
      sum->formula = part.formula;
      sum->meaning.clear();
      sum->status = part.basis == Basis::estimated ? CountStatus::estimated : CountStatus::counted;
    }
    if (!sum) continue;
    derived.push_back(std::move(*sum));
    std::ranges::copy_if(event.findings, std::back_inserter(findings),
                         [](const Finding& each) { return each.id != "generic-unmapped"; });
  }
  return derived;
}

}  // namespace whystall
