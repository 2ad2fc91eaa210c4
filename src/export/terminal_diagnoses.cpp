#include <fmt/core.h>

#include "base/text.hpp"
#include "export/terminal.hpp"

namespace whystall {
namespace {

constexpr std::size_t diagnosis_indent = 3;

std::string heading_of(const Diagnosis& diagnosis, const Result& result) {
  if (!diagnosis.contradiction.empty()) return fmt::format("Doubtful ({}):", diagnosis.mechanism);
  if (const std::optional<Gain>& gain = diagnosis.gain)
    return fmt::format("About {:.0f}% less CPU time ({:.0f}-{:.0f}), {}:", gain->percent, gain->low, gain->high,
                       diagnosis.mechanism);
  return fmt::format("{:.0f}% of the CPU time, {}; no gain is promised:",
                     100 * share(diagnosis.seconds, result.time.cpu_s()), diagnosis.mechanism);
}

void write_line_to_edit(Page& page, const Diagnosis& diagnosis) {
  if (diagnosis.module.empty()) return;
  page.cell("", diagnosis_indent)
      .add(diagnosis.frame.line > 0 ? line_text(diagnosis.frame) : offset_text(diagnosis.module, diagnosis.address),
           Page::Ink::strong);
  page.add("  ").add(diagnosis.frame.function).end_line();
  if (!diagnosis.source.empty())
    page.cell("", diagnosis_indent).add("| ", Page::Ink::faint).add(diagnosis.source).end_line();
}

std::string threads_text(const std::vector<int>& threads) {
  if (threads.empty()) return {};
  return threads.size() == 1 ? fmt::format("thread {} ", threads[0])
                             : fmt::format("thread {} and {} more ", threads[0], threads.size() - 1);
}

void write_what_it_touches(Page& page, const Diagnosis& diagnosis) {
  if (const std::string title = diagnosis.data ? data_title(*diagnosis.data) : ""; !title.empty())
    page.paragraph(diagnosis_indent + 6, title, Page::Ink::plain, "   Data:");
  for (const SharingSide& side : diagnosis.sides) {
    const std::string place = side.frame.line > 0 ? line_text(side.frame) : offset_text(side.module, side.address);
    const std::string what = side.fields.empty() ? side.name : join(side.fields, ", ");
    std::string text = fmt::format("{} {}", place, side.frame.function);
    if (side.seconds) text += fmt::format(": waits {}", format_seconds(*side.seconds));
    if (side.offset)
      text += fmt::format(": {}{} {}{}offset {}", threads_text(side.threads), side.action, what,
                          what.empty() ? "" : " at ", *side.offset);
    page.paragraph(diagnosis_indent + 2, text, Page::Ink::plain, "   -");
  }
}

}  // namespace

std::vector<const Diagnosis*> shown_diagnoses(const Result& result, bool verbose) {
  constexpr std::size_t most_fixes = 5;
  constexpr std::size_t most_explanations = 2;
  std::vector<const Diagnosis*> shown;
  std::size_t explanations = 0;
  for (const Diagnosis& each : result.diagnoses) {
    // The verdict's cause is always explained, however thinly it is spread.
    const bool is_owed =
        each.cause == result.verdict.cause && std::ranges::count(shown, each.cause, &Diagnosis::cause) == 0;
    const bool is_large = share(each.seconds, result.time.cpu_s()) >= 0.15 && explanations < most_explanations;
    const bool matters = each.gain ? each.gain->percent >= least_shown_gain_percent && shown.size() < most_fixes
                                   : each.contradiction.empty() && (is_owed || is_large);
    if (!matters && !verbose) continue;
    explanations += each.gain ? 0U : 1U;
    shown.push_back(&each);
  }
  return shown;
}

void write_diagnoses(Page& page, const Result& result) {
  const std::vector<const Diagnosis*> shown = shown_diagnoses(result, page.style().verbose);
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const Diagnosis& each = *shown[i];
    page.gap();
    page.paragraph(diagnosis_indent + (i >= 9 ? 1 : 0), heading_of(each, result),
                   each.gain ? Page::Ink::strong : Page::Ink::plain, fmt::format("{}.", i + 1));
    page.paragraph(diagnosis_indent, each.fix);
    write_line_to_edit(page, each);
    write_what_it_touches(page, each);
    page.paragraph(diagnosis_indent, each.seen, Page::Ink::faint);
    page.paragraph(diagnosis_indent, each.contradiction, Page::Ink::warning);
    if (each.overlaps && *each.overlaps < i)
      page.paragraph(
          diagnosis_indent,
          fmt::format("It saves some of the same time as {}: their gains do not add up.", *each.overlaps + 1),
          Page::Ink::faint);
    if (each.check.empty()) continue;
    page.paragraph(diagnosis_indent,
                   "To confirm it, read the distance from the environment, and run:", Page::Ink::faint);
    page.whole_line("     " + each.check);
  }
}

}  // namespace whystall
