#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/terminal.hpp"

namespace whystall {
namespace {

using Ink = Page::Ink;

constexpr std::size_t label_width = 19;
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
  std::string heading = fmt::format("  {:{}}{:>8}", label, label_width, "CPU");
  for (const auto& [cause, title] : column_titles) heading += fmt::format("{:>{}}", title, cell_width(title));
  page.add(heading + "  verdict", Ink::faint).end_line();
}

void write_part(Page& page, const Part& part) {
  const std::string label =
      shorten(printable(part.time_s ? fmt::format("{:.3f} s", *part.time_s) : part.scope), label_width);
  page.add(fmt::format("  {}{:{}}{:>8}", label, "", label_width - columns(label), format_seconds(part.cpu_s)));
  for (const auto& [cause, title] : column_titles) {
    const auto node = std::ranges::find(part.breakdown, name(cause), &Node::name);
    const std::optional<double> percent = node == part.breakdown.end() ? std::nullopt : node->percent;
    page.add(fmt::format("{:>{}}", percent ? fmt::format("{:.0f}", *percent) : "-", cell_width(title)),
             cause == part.verdict.cause ? Ink::strong : Ink::plain);
  }
  page.add("  ").add(name(part.verdict.cause), part.verdict.cause).end_line();
}

}  // namespace

void write_parts(Page& page, const Result& result) {
  constexpr std::size_t usual_threads = 32;
  std::size_t intervals = 0;
  std::size_t threads = 0;
  for (const Part& part : result.parts) {
    if (is_from_counters(part) || part.breakdown.empty()) continue;
    if (part.time_s && intervals++ == 0) write_heading(page, "interval ending at");
    if (!part.time_s && threads++ == 0)
      write_heading(page, result.method == "counters" ? "thread (sampled)" : "thread");
    if (threads <= usual_threads || page.style().verbose) write_part(page, part);
  }
  if (threads > usual_threads && !page.style().verbose) {
    page.paragraph(2, fmt::format("and {} less busy threads, which -v shows", threads - usual_threads), Ink::faint);
  }
}

}  // namespace whystall
