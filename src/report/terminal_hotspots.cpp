#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "report/terminal.hpp"

namespace whystall {
namespace {

using Ink = Page::Ink;

constexpr std::size_t indent = 7;

std::string place_of(const Frame& frame, std::string_view module) {
  if (frame.line > 0) return fmt::format("{}:{}", shorten(file_name(frame.file), 32), frame.line);
  return shorten(file_name(module), 32);
}

void write_detail(Page& page, std::string_view label, const Frame& frame, std::string_view module,
                  std::string_view after = {}) {
  page.add(fmt::format("{:{}}{} {}  ", "", indent, label, place_of(frame, module)), Ink::faint);
  page.add(shorten(frame.function, page.room() - std::min(page.room(), after.size())), Ink::faint)
      .add(after, Ink::faint)
      .end_line();
}

void write_inlining(Page& page, const Hotspot& spot) {
  const auto is_main = [&](const Frame& frame) {
    return frame.line == spot.frame.line && frame.file == spot.frame.file;
  };
  const auto main = std::ranges::find_if(spot.frames, is_main);
  if (main == spot.frames.end()) return;
  if (main != spot.frames.begin()) write_detail(page, "inlined from", *std::prev(main), spot.module);
  const std::span outer{std::next(main), spot.frames.end()};
  for (const Frame& frame : outer.first(page.style().verbose ? outer.size() : std::min<std::size_t>(outer.size(), 2))) {
    write_detail(page, "inlined into", frame, spot.module);
  }
}

void write_place(Page& page, const Hotspot& spot) {
  page.add(fmt::format("{:4.0f}%  ", spot.percent), Ink::strong).add(name(spot.cause), spot.cause).add("  ");
  if (spot.diffuse) {
    const Frame& function = spot.frames.empty() ? spot.frame : spot.frames.back();
    page.add(fmt::format("many small places in {}",
                         function.function.empty() ? file_name(spot.module) : function.function))
        .end_line();
    return;
  }
  const bool has_source = !spot.source.empty();
  const std::string in_module = fmt::format("{}+{:#x}", shorten(file_name(spot.module), 28), spot.address);
  page.add(spot.frame.line > 0 && spot.callers.empty() ? place_of(spot.frame, "") : in_module, Ink::strong);
  page.add("  ").add(spot.frame.function).end_line();
  if (has_source || !spot.instruction.empty()) {
    page.add(fmt::format("{:{}}| ", "", indent), Ink::faint)
        .add(has_source ? spot.source : spot.instruction)
        .end_line();
  }
  if (spot.callers.empty() || page.style().verbose) write_inlining(page, spot);
}

}  // namespace

void write_hotspots(Page& page, const Result& result) {
  constexpr std::size_t usual_count = 5;
  std::set<std::string> advised;
  std::size_t shown = 0;
  bool verdict_shown = false;
  for (const Hotspot& spot : result.hotspots) {
    // The verdict's cause is always given a place, however thinly it is spread.
    const bool owed = !verdict_shown && spot.cause == result.verdict.cause;
    const bool minor = shown >= usual_count || (spot.percent < 3 && shown >= 3) ||
                       spot.percent < 0.05 * result.hotspots.front().percent;
    if (minor && !owed && !page.style().verbose) continue;
    verdict_shown = verdict_shown || owed;
    ++shown;
    page.gap();
    write_place(page, spot);
    for (const Caller& caller : std::span{spot.callers}.first(std::min<std::size_t>(spot.callers.size(), 3))) {
      write_detail(page, "called from", caller.frame, caller.module, fmt::format(" ({:.0f}%)", caller.percent));
    }
    const bool is_aside = spot.cause == Cause::executing && result.verdict.cause != Cause::executing;
    if (is_aside) continue;
    if (advised.insert(spot.seen).second || spot.cause != Cause::executing) page.paragraph(indent, spot.seen);
    if (advised.insert(spot.advice).second) page.paragraph(indent, spot.advice);
  }
}

}  // namespace whystall
