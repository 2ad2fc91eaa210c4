#include "cli/stat_printer.hpp"

#include <fmt/core.h>

#include <ctime>

#include "base/strings.hpp"
#include "cli/console.hpp"
#include "export/findings_text.hpp"

namespace whystall {

Expected<StatPrinter> StatPrinter::open(Given& given, const StatStyle& style, bool streams) {
  const std::optional<int> fd = given.number("log-fd", 0, 1'000'000);
  const std::string path = given.text("output").value_or("-");
  if (given.mistake) return *given.mistake;
  const Sink::Mode mode = streams ? Sink::Mode::stream : Sink::Mode::whole;
  Expected<Sink> sink = fd > 0 ? Sink::of_descriptor(*fd) : Sink{};
  if (path != "-") sink = Sink::of_file(path, given.has("append") ? Sink::Mode::append : mode);
  if (!sink) return sink.problem();
  StatPrinter printer{std::move(*sink), style};
  printer.is_quiet_ = given.has("quiet");
  printer.clears_ = given.has("interval-clear");
  printer.has_summary_ = given.text("interval-print").value_or("0") == "0" || given.has("summary");
  const std::time_t now = std::time(nullptr);
  if (path != "-" && style.format != StatStyle::Format::json && !printer.is_quiet_)
    printer.sink_.write(fmt::format("# started on {}\n", std::ctime(&now)));
  return printer;
}

void StatPrinter::findings(const std::vector<Finding>& all, bool are_beside_rows) {
  std::vector<Finding> fresh;
  for (const Finding& finding : all) {
    if (holds(said_, finding.id + finding.what + finding.cause)) continue;
    said_.push_back(finding.id + finding.what + finding.cause);
    fresh.push_back(finding);
  }
  if (style_.format == StatStyle::Format::json && (!are_beside_rows || style_.only_figures))
    sink_.write(stat_json_notes(fresh));
  if (style_.format == StatStyle::Format::csv) sink_.write(stat_comments(fresh));
  if (style_.format == StatStyle::Format::text && !fresh.empty())
    sink_.write(findings_text(fresh, style_for(sink_.descriptor())) + '\n');
}

void StatPrinter::interval(const StatTable& table) {
  if (is_quiet_) return;
  const bool with_heading =
      clears_ || (style_.format == StatStyle::Format::text ? intervals_ % 25 == 0 : intervals_ == 0);
  ++intervals_;
  sink_.write((clears_ ? "\033[H\033[2J" : "") + stat_interval(table, style_, with_heading));
  if (style_.format != StatStyle::Format::text) findings(table.findings, true);
}

void StatPrinter::summary(const StatTable& table) {
  if (is_quiet_) return;
  if (has_summary_) sink_.write(stat_summary(table, style_));
  if (!has_summary_ && style_.format == StatStyle::Format::text && !table.findings.empty()) sink_.write("\n");
  findings(table.findings, has_summary_);
}

}  // namespace whystall
