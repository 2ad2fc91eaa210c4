#include "pmu/events/search.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "os/perf_event.hpp"
#include "pmu/events/attributes.hpp"
#include "pmu/events/generic.hpp"
#include "pmu/events/resolve.hpp"

namespace whystall {
namespace {

bool fits(const Search& search, std::string_view name, std::string_view description) {
  return std::ranges::all_of(search.patterns, [&](const std::string& pattern) {
    const std::string anywhere = '*' + pattern + '*';
    // In a long text a wildcard would join words that have nothing to do with each other.
    const auto in_description = [&] {
      if (!contains(pattern, "*") || contains(pattern, " ")) return matches_glob(anywhere, description);
      const std::vector<std::string_view> all = words(description);
      for (std::size_t first = 0; first < all.size(); ++first) {
        const std::string_view last = all[std::min(first + 2, all.size() - 1)];
        if (matches_glob(anywhere, {all[first].data(), last.data() + last.size()})) return true;
      }
      return false;
    };
    return matches_glob(anywhere, name) || in_description();
  });
}

bool opens(const ResolvedEvent& event, const Encoding& encoding, bool several_core_pmus) {
  perf_event_attr attributes = attributes_of(event, encoding, several_core_pmus);
  attributes.disabled = 1;
  const Pmu& pmu = *encoding.pmu;
  const auto attempt = [&] {
    return static_cast<bool>(open_perf_event(attributes, pmu.is_shared ? -1 : 0,
                                             pmu.is_shared && !pmu.cpus.empty() ? pmu.cpus.front() : -1));
  };
  if (attempt()) return true;
  attributes.exclude_kernel = attributes.exclude_hv = 1;
  return attempt();
}

std::optional<bool> can_count(Sources& sources, const std::string& spelling) {
  const Platform& platform = sources.platform();
  if (platform.is_forced && platform.files.is_live) return std::nullopt;
  const ResolvedEvent event = resolve_quietly(sources, spelling);
  return std::ranges::any_of(event.encodings, [&](const Encoding& encoding) {
    if (encoding.pmu->is_assumed || encoding.is_unmapped) return false;
    // Top-down's shares open only in a group, and closing a tracepoint is slow.
    const bool on_trust = event.kind == ResolvedEvent::Kind::tool || event.kind == ResolvedEvent::Kind::tracepoint ||
                          contains(spelling, "topdown-");
    return on_trust || !platform.files.is_live || opens(event, encoding, sources.core_count() > 1);
  });
}

class Lister {
 public:
  Lister(Sources& sources, const Search& search) : sources_{sources}, search_{search} {}

  void add_generic() {
    for (const GenericEvent& generic : generic_events()) {
      const char* other = generic.kind == ResolvedEvent::Kind::software ? "software" : "tool";
      if (fits(search_, generic.name, generic.description))
        add({generic.name,
             generic.kind == ResolvedEvent::Kind::hardware ? "generic" : other,
             {},
             generic.description,
             generic.id || generic.kind == ResolvedEvent::Kind::tool ? "perf" : "whystall"},
            "");
    }
  }

  void add_index(std::size_t core) {
    const Index& index = sources_.index(core);
    for (std::size_t row = 0; row < index.size(); ++row) {
      const Entry entry = index.entry(row);
      const bool is_metric = entry.is("metric");
      if (!(is_metric ? search_.metrics : search_.events) || entry.is("constant")) continue;
      if (!fits(search_, entry.name, is_metric ? entry.description + ' ' + entry.groups : entry.description)) continue;
      if (!entry.compat.empty() && !has_chip(entry)) continue;
      const char* kind = entry.unit.empty() ? "core" : "uncore";
      add({entry.name,
           is_metric ? "metric" : kind,
           {},
           entry.description,
           entry.source,
           is_metric ? entry.terms : "",
           entry.is("architectural"),
           entry.is("deprecated")},
          entry.unit.empty() ? sources_.core(core).pmu : entry.unit);
    }
  }

  void add_aliases() {
    for (const std::string& name : sources_.platform().pmus.names()) {
      const Pmu* pmu = sources_.platform().pmus.find(name);
      const bool is_core = std::ranges::count(sources_.platform().cores, name, &CoreType::pmu) > 0;
      for (const Alias& alias : pmu != nullptr ? pmu->aliases : std::vector<Alias>{}) {
        const std::string family{is_core ? name : pmu_family(name)};
        const std::string spelt = is_core ? alias.name : fmt::format("{}/{}/", family, alias.name);
        if (fits(search_, spelt, "") && !(is_core && generic_called(alias.name)))
          add({spelt, "kernel", {}, alias.terms, "the kernel"}, family);
      }
    }
  }

  void add_tracepoints() {
    for (const std::string& name : expand_wildcards(sources_, "*:*")) {
      if (name != "*:*" && fits(search_, name, "")) add({name, "tracepoint", {}, "", "the kernel"}, "tracepoint");
    }
  }

  std::vector<ListedEvent> finish() {
    std::erase_if(listed_, [&](const ListedEvent& event) {
      return event.is_deprecated && !search_.deprecated &&
             !(search_.patterns.size() == 1 && same_name(search_.patterns[0], event.name));
    });
    constexpr std::string_view order = "generic software tool core kernel uncore tracepoint metric";
    std::ranges::stable_sort(listed_, {}, [&](const ListedEvent& event) {
      const std::size_t place = order.find(event.kind);
      return std::pair{place, place < order.find("core") ? "" : lower(event.name)};
    });
    for (ListedEvent& event : listed_) {
      if (event.kind != "metric") event.is_countable = can_count(sources_, event.name);
    }
    return std::move(listed_);
  }

 private:
  // A metric names no PMU of its own, so any with the right identifier will do.
  bool has_chip(const Entry& entry) {
    const auto [at, is_new] = chips_.try_emplace(entry.compat);
    if (is_new) at->second = !sources_.pmus_for({.name = "", .unit = "*", .compat = entry.compat}).empty();
    return at->second;
  }

  void add(ListedEvent event, const std::string& pmu) {
    const auto [at, is_new] =
        rows_.try_emplace((event.kind == "metric" ? "metric " : "") + lower(event.name), listed_.size());
    if (is_new) listed_.push_back(std::move(event));
    if (!pmu.empty()) add_once(listed_[at->second].pmus, pmu);
  }

  Sources& sources_;
  const Search& search_;
  std::vector<ListedEvent> listed_;
  std::map<std::string, std::size_t> rows_;
  std::map<std::string, bool> chips_;
};

}  // namespace

std::vector<ListedEvent> search_events(Sources& sources, const Search& search) {
  Lister lister{sources, search};
  if (search.events) lister.add_generic();
  for (std::size_t core = 0; core < sources.core_count() && (search.events || search.metrics); ++core)
    lister.add_index(core);
  if (search.events) lister.add_aliases();
  if (search.tracepoints) lister.add_tracepoints();
  return lister.finish();
}

std::vector<ListedPmu> search_pmus(Sources& sources, const Search& search) {
  Platform& platform = sources.platform();
  std::vector<ListedPmu> listed;
  const auto add = [&](const Pmu& pmu, const char* kind, std::string cpu) {
    if (!fits(search, pmu.name, cpu) || std::ranges::count(listed, pmu.name, &ListedPmu::name) > 0) return;
    const std::string cpus = platform.files.value(pmu_file(pmu.name, pmu.is_shared ? "cpumask" : "cpus"));
    ListedPmu& row = listed.emplace_back(
        ListedPmu{pmu.name, pmu.type, kind, std::move(cpu), cpus, {}, pmu.aliases.size(), !pmu.is_assumed});
    for (const Format& format : pmu.formats) row.terms.push_back(format.name);
  };
  for (std::size_t core = 0; core < sources.core_count(); ++core)
    add(sources.core_pmu(core), "core", sources.title(core));
  for (const std::string& name : platform.pmus.names()) {
    if (const Pmu* pmu = platform.pmus.find(name)) add(*pmu, pmu->is_shared ? "shared" : "other", "");
  }
  return listed;
}

std::vector<ListedCpu> search_cpus(const Search& search) {
  std::vector<ListedCpu> listed;
  for (const CpuModel& cpu : known_cpus()) {
    if (fits(search, cpu.name,
             fmt::format("{} {} {} {}", join(cpu.other_names, " "), cpu.title, cpu.id.text, cpu.libpfm)))
      listed.push_back({cpu.name, cpu.other_names, cpu.title, cpu.id.text, cpu.libpfm});
  }
  return listed;
}

}  // namespace whystall
