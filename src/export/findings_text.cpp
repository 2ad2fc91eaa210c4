#include "export/findings_text.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

// A command to type stays on one line, so that it can be copied.
void write_remedy(Page& page, const std::string& remedy) {
  constexpr std::string_view lead = "run: ";
  const std::size_t at = remedy.rfind(lead);
  if (at == std::string::npos || columns(remedy) + 4 <= Page::width) return page.paragraph(4, capitalised(remedy));
  page.paragraph(4, capitalised(remedy.substr(0, at + lead.size())));
  page.whole_line("      " + remedy.substr(at + lead.size()));
}

}  // namespace

void write_finding(Page& page, const Finding& finding, bool names_events) {
  const std::string_view stop = finding.cause.ends_with('.') ? "" : ".";
  const bool names_them =
      std::ranges::any_of(finding.events, [&](const std::string& event) { return contains(finding.what, event); });
  const bool lists = names_events && !names_them && !finding.events.empty() && finding.id != "multiplexed";
  page.paragraph(4,
                 fmt::format("[{}] {}{}: {}{}", finding.id, finding.what,
                             lists ? " (" + enumerate(finding.events, 4) + ')' : "", finding.cause, stop),
                 Page::Ink::plain, "  !");
  write_remedy(page, finding.remedy);
}

std::string findings_text(const std::vector<Finding>& findings, const TerminalStyle& style) {
  Page page{style};
  for (const Finding& finding : findings) write_finding(page, finding);
  return page.text();
}

std::string problem_text(const Problem& problem) {
  std::string text = printable(fmt::format("whystall: {}: {}", problem.what, problem.cause)) + '\n';
  if (!problem.remedy.empty()) text += fmt::format("  {}\n", printable(capitalised(problem.remedy)));
  return text;
}

}  // namespace whystall
