#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "export/terminal.hpp"

namespace whystall {
namespace {

using Ink = Page::Ink;

constexpr std::size_t part_label_width = 18;
constexpr std::array<std::pair<Cause, std::string_view>, 7> column_titles{{{Cause::fetch, "fetch"},
                                                                           {Cause::branch, "branch"},
                                                                           {Cause::memory, "mem"},
                                                                           {Cause::l1, "l1"},
                                                                           {Cause::arithmetic, "arith"},
                                                                           {Cause::sync, "sync"},
                                                                           {Cause::executing, "exec"}}};

std::size_t cell_width(std::string_view title) { return std::max<std::size_t>(title.size(), 3) + 1; }

void write_heading(Page& page, std::string_view label) {
  page.gap();
  std::string heading = fmt::format("  {:{}}{:>8}", label, part_label_width, "CPU");
  for (const auto& [cause, title] : column_titles) heading += fmt::format("{:>{}}", title, cell_width(title));
  page.add(heading + (page.style().unicode ? "   ±" : "  +-") + " verdict", Ink::faint).end_line();
}

void write_part(Page& page, const Part& part) {
  const std::string label =
      shorten(printable(part.time_s ? fmt::format("{:.3f} s", *part.time_s) : part.scope), part_label_width);
  page.add(fmt::format("  {}{:{}}{:>8}", label, "", part_label_width - columns(label), format_seconds(part.cpu_s)));
  double margin = 0;  // the widest
  for (const auto& [cause, title] : column_titles) {
    const auto node = std::ranges::find(part.breakdown, name(cause), &Node::name);
    const std::optional<double> percent = node == part.breakdown.end() ? std::nullopt : node->percent;
    if (percent) margin = std::max(margin, node->margin.value_or(0));
    page.add(fmt::format("{:>{}}", percent ? fmt::format("{:.0f}", *percent) : "-", cell_width(title)),
             cause == part.verdict.cause ? Ink::strong : Ink::plain);
  }
  page.add(fmt::format("{:>4} ", margin > 0 ? fmt::format("{:.0f}", std::max(margin, 1.0)) : ""), Ink::faint);
  page.add(name(part.verdict.cause), part.verdict.cause).end_line();
}

}  // namespace

void write_parts(Page& page, const Result& result) {
  constexpr std::size_t usual_threads = 32;
  std::size_t intervals = 0;
  std::size_t threads = 0;
  for (const Part& part : result.parts) {
    if (is_from_counters(part) || part.breakdown.empty() || !part.kind.empty()) continue;
    if (part.time_s && intervals++ == 0) write_heading(page, "interval ending at");
    if (!part.time_s && threads++ == 0)
      write_heading(page, result.method == "counters" ? "thread (sampled)" : "thread");
    if (threads <= usual_threads || page.style().verbose) write_part(page, part);
  }
  if (threads > usual_threads && !page.style().verbose) {
    page.paragraph(2, fmt::format("and {} less busy threads, which -v shows", threads - usual_threads), Ink::faint);
  }
}

void write_regions(Page& page, const Result& result) {
  constexpr std::size_t usual_regions = 24;
  std::vector<double> sizes;
  for (const Part& part : result.parts) {
    if (part.kind == "region") sizes.push_back(part.cpu_s);
  }
  if (sizes.empty()) return;
  std::ranges::sort(sizes, std::greater{});
  const double least_s = sizes.size() > usual_regions && !page.style().verbose ? sizes[usual_regions] : -1;
  page.gap();
  page.paragraph(2, "Regions, each with those inside it:", Ink::faint);
  for (const Part& part : result.parts) {
    if (part.kind != "region" || part.cpu_s <= least_s) continue;
    const std::string calls =
        fmt::format("{} call{}", format_count(part.calls.value_or(0)), part.calls == 1U ? "" : "s");
    page.add("  ")
        .cell(part.scope, 44, Ink::strong)
        .add(fmt::format("{:>10}{:>22}", format_seconds(part.cpu_s), calls))
        .end_line();
    page.paragraph(6, part.verdict.text + (result.method == "counters" && !is_from_counters(part) ? " (sampled)" : ""));
  }
  if (least_s >= 0)
    page.paragraph(2,
                   fmt::format("and {} smaller ones, which -v shows",
                               std::ranges::count_if(sizes, [&](double size) { return size <= least_s; })),
                   Ink::faint);
}

void write_job(Page& page, const Result& result) {
  constexpr std::size_t usual_outliers = 8;
  if (!result.job) return;
  const Job& job = *result.job;
  page.gap();
  page.add(fmt::format("  {:32}{:>8}{:>8}{:>8}", "Of each rank's CPU time:", "least", "median", "most"), Ink::faint)
      .end_line();
  for (const Job::Spread& spread : job.spread) {
    if (spread.most < 1 && !page.style().verbose) continue;
    page.add("  ").add(fmt::format("{:32}", name(spread.cause)), spread.cause);
    page.add(fmt::format("{:7.0f}%{:7.0f}%{:7.0f}%", spread.least, spread.median, spread.most)).end_line();
  }
  page.gap();
  if (job.outliers.empty()) page.paragraph(2, "No rank or host stands out.");
  const std::size_t shown = page.style().verbose ? job.outliers.size() : std::min(job.outliers.size(), usual_outliers);
  for (const Job::Outlier& outlier : std::span{job.outliers}.first(shown)) {
    page.paragraph(4,
                   fmt::format("{} stands out: {} takes {:.0f}% of its CPU time, and {:.0f}% of the others'.",
                               outlier.scope, name(outlier.cause), outlier.percent, outlier.usual_percent),
                   Ink::strong, "  >");
  }
  if (shown < job.outliers.size())
    page.paragraph(4, fmt::format("and {} more, which -v shows", job.outliers.size() - shown), Ink::faint);
  for (const char* kind : {"host", "rank"}) {
    const auto count = static_cast<std::size_t>(std::ranges::count(result.parts, kind, &Part::kind));
    if (count < 2 || (count > 16 && !page.style().verbose)) continue;
    write_heading(page, kind);
    for (const Part& part : result.parts) {
      if (part.kind == kind) write_part(page, part);
    }
  }
}

}  // namespace whystall
