#include "export/event_text.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "base/text.hpp"
#include "export/findings_text.hpp"

namespace whystall {
namespace {

using Ink = Page::Ink;

// Words are never broken here, since they are there to be copied.
void write_labelled(Page& page, std::string_view label, std::string_view text) {
  constexpr std::size_t indent = 12;
  std::string line = fmt::format("  {:{}}", label, indent - 3);
  for (const std::string_view word : words(text)) {
    if (columns(line) > indent && columns(line) + 1 + columns(word) > Page::width)
      page.whole_line(std::exchange(line, std::string(indent - 1, ' ')));
    line.append(" ").append(word);
  }
  if (!trim(text).empty()) page.whole_line(line);
}

std::string fields_text(const Fields& fields) {
  std::vector<std::string> pieces;
  for (const auto& [name, value] : fields) {
    const bool is_code = has_word("event umask", name);
    const bool is_count = !is_code && !name.starts_with("config") && (value < 10 || name == "cmask" || name == "type");
    pieces.push_back(is_count ? fmt::format("{}={}", name, value)
                              : fmt::format("{}={:#0{}x}", name, value, is_code ? 4 : 3));
  }
  return join(pieces, " ");
}

std::string limits_text(const EventCode& code) {
  std::vector<std::string> limits;
  if (!code.counters.empty()) limits.push_back(code.counters);
  if (!code.counters_smt_off.empty()) limits.push_back(code.counters_smt_off + " with SMT off");
  if (code.is_alone) limits.emplace_back("no other general counter may run beside it");
  if (code.is_precise) limits.emplace_back("can be sampled precisely");
  return join(limits, "; ");
}

void write_code(Page& page, const EventCode& code) {
  write_labelled(page, "names", join(code.names, ", "));
  write_labelled(page, "meaning", code.description);
  std::string pmu =
      code.cpu.empty() || contains(code.cpu, code.pmu) ? code.pmu : fmt::format("{} of {}", code.pmu, code.cpu);
  if (contains(code.cpu, code.pmu)) pmu = code.cpu;
  write_labelled(page, "pmu", code.units > 1 ? fmt::format("{}, summed over {} units", pmu, code.units) : pmu);
  write_labelled(page, "fields", fields_text(code.fields));
  write_labelled(page, "attr", fields_text(code.attributes));
  if (code.config && !code.type)
    write_labelled(page, "attr",
                   fmt::format("config={:#x}, with the type that the PMU gets at boot", (*code.config)[0]));
  if (code.config && !code.fields.empty() && !code.cpu.empty() && (*code.config)[1] == 0)
    write_labelled(page, "raw", fmt::format("r{:x}", (*code.config)[0]));
  write_labelled(page, "perf", code.perf);
  if (!code.unit.empty()) write_labelled(page, "unit", fmt::format("{:g} {}", code.factor, code.unit));
  write_labelled(page, "counters", limits_text(code));
  write_labelled(page, "errata", code.errata);
  if (code.is_architectural) write_labelled(page, "kind", *code.is_architectural ? "architectural" : "model-specific");
  write_labelled(page, "source", code.source);
}

std::string first_sentence(std::string_view text) {
  const std::size_t end = text.find(". ", 20);
  return shorten(text.substr(0, end == std::string_view::npos ? end : end + 1), 146);
}

void write_events(Page& page, const Listing& listing) {
  constexpr auto headings =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"generic", "Generic hardware events"},
                                                                    {"software", "Software events"},
                                                                    {"tool", "Times"},
                                                                    {"core", "Core events"},
                                                                    {"kernel", "Events that the kernel names"},
                                                                    {"uncore", "Uncore events"},
                                                                    {"tracepoint", "Tracepoints"},
                                                                    {"metric", "Metrics"}});
  std::string_view kind;
  for (const ListedEvent& event : listing.events) {
    for (const auto& [its, heading] : headings) {
      if (its != event.kind || its == kind) continue;
      if (!kind.empty()) page.gap();
      page.paragraph(0, heading, Ink::strong);
    }
    kind = event.kind;
    std::vector<std::string> marks;
    if (event.is_architectural) marks.emplace_back("architectural");
    if (event.is_deprecated) marks.emplace_back("deprecated");
    if (event.source == "libpfm4") marks.push_back(event.source);
    if (event.kind == "uncore" || (!event.pmus.empty() && event.pmus[0].starts_with("cpu_"))) append(marks, event.pmus);
    page.whole_line(fmt::format("{} {}{}", event.is_countable == true ? '+' : ' ', event.name,
                                marks.empty() ? "" : "  [" + join(marks, ", ") + ']'));
    page.paragraph(6, page.style().verbose ? event.description : first_sentence(event.description), Ink::faint);
    if (page.style().verbose) page.paragraph(6, event.formula, Ink::faint);
  }
  const auto countable = std::ranges::count(listing.events, std::optional{true}, &ListedEvent::is_countable);
  const bool was_tried =
      std::ranges::any_of(listing.events, [](const ListedEvent& event) { return event.is_countable.has_value(); });
  page.gap();
  page.paragraph(0,
                 fmt::format("{} for {}.{}", format_count(listing.events.size()), listing.cpu,
                             was_tried ? fmt::format(" + marks the {} that this machine can count.", countable) : ""),
                 Ink::faint);
}

}  // namespace

std::string answers_text(const std::vector<EventAnswer>& answers, const TerminalStyle& style) {
  Page page{style};
  for (const EventAnswer& answer : answers) {
    if (!page.text().empty()) page.gap();
    page.add(answer.input, Ink::strong).end_line();
    write_labelled(page, "formula", answer.formula);
    for (const EventCode& code : answer.codes) {
      if (&code != answer.codes.data() || !answer.formula.empty()) page.gap();
      write_code(page, code);
    }
    for (const Finding& finding : answer.findings) write_finding(page, finding, false);
  }
  return page.text();
}

std::string listing_text(const Listing& listing, const TerminalStyle& style) {
  Page page{style};
  if (!listing.events.empty()) write_events(page, listing);
  for (const ListedPmu& pmu : listing.pmus) {
    std::string text = pmu.is_present ? fmt::format("type {}", pmu.type.value_or(0)) : "not on this machine";
    if (!pmu.cpu.empty()) text += ", " + pmu.cpu;
    if (!pmu.cpus.empty())
      text += fmt::format(", {} CPUs {}", pmu.kind == "shared" ? "shared, read on" : "on", pmu.cpus);
    if (pmu.aliases > 0) text += fmt::format(", {} named", pmu.aliases);
    page.whole_line(fmt::format("{:23} {}", pmu.name, text));
    page.paragraph(24, join(pmu.terms, " "), Ink::faint);
  }
  for (const ListedCpu& cpu : listing.cpus) {
    page.whole_line(fmt::format("{:17} {:27} {}", cpu.name, cpu.title, cpu.id));
    if (style.verbose)
      page.paragraph(18, join(cpu.other_names, " ") + (cpu.libpfm.empty() ? "" : " libpfm4:" + cpu.libpfm), Ink::faint);
  }
  return page.text();
}

std::string plan_text(const PlanDescription& plan, const TerminalStyle& style) {
  Page page{style};
  page.paragraph(0,
                 fmt::format("{} group{} for {}, from {}", plan.groups.size(), plan.groups.size() == 1 ? "" : "s",
                             plan.cpu, plan.source),
                 Ink::strong);
  for (const PlanDescription::Group& group : plan.groups) {
    std::vector<std::string> names;
    names.reserve(group.events.size());
    for (const EventAnswer& event : group.events) names.push_back(event.input);
    page.gap();
    write_labelled(page, group.pmu, join(names, " "));
    write_labelled(page, "gives", join(group.metrics, " "));
  }
  page.gap();
  for (const Finding& finding : plan.findings) write_finding(page, finding);
  page.gap();
  page.whole_line(shell_line(plan.perf));
  return page.text();
}

std::string status_text(const CatalogStatus& status, const TerminalStyle& style) {
  Page page{style};
  page.paragraph(0, status.cpu == status.id ? status.id : fmt::format("{} ({})", status.cpu, status.id), Ink::strong);
  for (const CatalogStatus::Source& source : status.sources) {
    page.whole_line(fmt::format("  {:20}{:>6} events{:>5} metrics  {}", source.kind, format_count(source.events),
                                source.metrics, source.cpu));
  }
  page.gap();
  page.paragraph(0, status.catalogs.empty() ? "No catalog is installed." : "Catalogs, the first winning:", Ink::strong);
  for (const CatalogStatus::Found& catalog : status.catalogs)
    page.whole_line(fmt::format("  {:20}{}{}", catalog.kind, catalog.path,
                                catalog.files ? fmt::format(" ({} files read)", *catalog.files) : ""));
  if (!status.findings.empty()) page.gap();
  for (const Finding& finding : status.findings) write_finding(page, finding);
  return page.text();
}

}  // namespace whystall
