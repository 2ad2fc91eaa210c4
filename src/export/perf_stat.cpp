#include "export/perf_stat.hpp"

#include <fmt/core.h>

#include <map>

#include "base/json_writer.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "export/figure_text.hpp"

namespace whystall {
namespace {

using Format = StatStyle::Format;

// Advice that changes no number would only disturb a program that reads the output.
bool bears_on_numbers(const Finding& finding) {
  return !has_word("multiplexed mostly-waiting not-running left-out ignored-bits deprecated-event", finding.id);
}

std::string sentence_of(const Finding& finding) {
  return printable(fmt::format("[{}] {}: {}{}{}", finding.id, finding.what, finding.cause,
                               finding.remedy.empty() ? "" : "; ", finding.remedy));
}

std::string bare_figure(const Figure& figure) {
  return std::string{trim(replace_all(figure_text(figure, {}), "%", ""))};
}

std::string csv_prefix(const Count& row, const StatStyle& style) {
  std::string prefix;
  if (row.time_s) prefix = fmt::format("{:16.9f}{}", *row.time_s, style.separator);
  if (!row.time_s && style.labels_summary) prefix = fmt::format("{:>16}{}", "summary", style.separator);
  // A thread names itself, and must not add a column.
  if (style.aggregation != Aggregation::whole)
    prefix +=
        (style.separator == "-" ? printable(row.scope) : replace_all(printable(row.scope), style.separator, "_")) +
        style.separator;
  return style.has_cpu_count() ? fmt::format("{}{}{}", prefix, row.cpus, style.separator) : prefix;
}

std::string csv_row(const Count& row, const StatStyle& style, bool has_cgroups) {
  std::vector<std::string> cells{
      row.value ? fmt::format("{:.{}f}", *row.value, row.is_fractional ? 2 : 0) : std::string{absence_of(row)},
      printable(row.unit), printable(row.event)};
  if (has_cgroups) cells.push_back(printable(row.cgroup));
  if (style.is_repeated) cells.push_back(fmt::format("{:.2f}%", row.spread_percent.value_or(0)));
  append(cells, {std::to_string(row.running_ns), fmt::format("{:.2f}", row.running_percent())});
  std::string text;
  for (const Figure& figure : row.figures.empty() ? std::vector{Figure{}} : row.figures) {
    if (!text.empty() || row.event.empty()) std::ranges::fill(cells, "");
    text += csv_prefix(row, style) + join(cells, style.separator) + style.separator;
    text += figure.value ? fmt::format("{}{}{}\n", bare_figure(figure), style.separator, printable(title_of(figure)))
                         : style.separator + '\n';
  }
  return text;
}

std::string json_prefix(const Count& row, const StatStyle& style) {
  constexpr std::array<std::string_view, 7> keys{"", "cpu", "thread", "core", "die", "socket", "node"};
  std::string prefix = row.time_s ? fmt::format("{{\"interval\" : {:.9f}, ", *row.time_s) : "{";
  if (style.aggregation != Aggregation::whole)
    prefix += fmt::format("\"{}\" : {}, ", keys.at(static_cast<std::size_t>(style.aggregation)),
                          json_quoted(style.aggregation == Aggregation::cpu ? row.scope.substr(3) : row.scope));
  return style.has_cpu_count() ? fmt::format("{}\"aggregate-number\" : {}, ", prefix, row.cpus) : prefix;
}

std::string json_figure(const Figure& figure) {
  return fmt::format(R"("metric-value" : {:.6f}, "metric-unit" : {})", figure.value.value_or(0),
                     json_quoted(figure.value ? title_of(figure) : ""));
}

std::string json_extras(const Count& row, const std::vector<Finding>& findings) {
  std::string text;
  if (row.value && !row.formula.empty())
    text = fmt::format(", \"{}\" : {}", row.status == CountStatus::estimated ? "estimated" : "substitute",
                       json_quoted(row.formula));
  if (row.margin) text += fmt::format(", \"margin\" : {:.0f}", *row.margin);
  std::vector<std::string> notes;
  for (const Finding& finding : findings) {
    if (bears_on_numbers(finding) && (finding.events.empty() || row.input.empty() || holds(finding.events, row.event) ||
                                      holds(finding.events, row.input)))
      notes.push_back(sentence_of(finding));
  }
  return notes.empty() ? text : fmt::format("{}, \"note\" : {}", text, json_quoted(join(notes, " ")));
}

std::string json_row(const Count& row, const StatStyle& style, bool has_cgroups, const std::vector<Finding>& findings) {
  std::string counter = fmt::format(R"("counter-value" : "{}", "unit" : {}, "event" : {}, )",
                                    row.value ? fmt::format("{:.6f}", *row.value) : std::string{absence_of(row)},
                                    json_quoted(row.unit), json_quoted(row.event));
  if (has_cgroups) counter += fmt::format("\"cgroup\" : {}, ", json_quoted(row.cgroup));
  if (style.is_repeated) counter += fmt::format("\"variance\" : {:.2f}, ", row.spread_percent.value_or(0));
  counter += fmt::format(R"("event-runtime" : {}, "pcnt-running" : {:.2f}, )", row.running_ns, row.running_percent());
  std::string text;
  for (const Figure& figure : row.figures.empty() ? std::vector{Figure{}} : row.figures) {
    const bool is_first = text.empty() && !row.event.empty();
    if (is_first || figure.value)
      text += fmt::format("{}{}{}{}}}\n", json_prefix(row, style), is_first ? counter : "", json_figure(figure),
                          is_first ? json_extras(row, findings) : "");
  }
  return text;
}

// perf goes through CPUs and threads event by event, and through everything else scope by scope.
std::vector<const Count*> in_perfs_order(const StatTable& table, const StatStyle& style) {
  std::map<std::string, std::size_t> first_seen;
  std::map<std::string, int> repeats;
  std::vector<std::pair<std::size_t, const Count*>> keyed;
  for (const Count& row : table.rows) {
    const std::string name = fmt::format("{}\n{}", row.event, repeats[row.scope + '\n' + row.event]++);
    keyed.emplace_back(first_seen.try_emplace(name, first_seen.size()).first->second, &row);
  }
  if (style.aggregation == Aggregation::thread)
    std::ranges::stable_sort(keyed, std::greater{}, [](const auto& each) { return each.second->value; });
  if (!style.has_cpu_count()) std::ranges::stable_sort(keyed, {}, [](const auto& each) { return each.first; });
  std::vector<const Count*> rows;
  rows.reserve(keyed.size());
  for (const auto& [key, row] : keyed) rows.push_back(row);
  return rows;
}

std::string rows_text(const StatTable& table, const StatStyle& style) {
  const bool has_cgroups = std::ranges::any_of(table.rows, [](const Count& row) { return !row.cgroup.empty(); });
  std::string text;
  for (const Count* row : in_perfs_order(table, style)) {
    if (row->event.empty() && !row->value) continue;
    if (style.format == Format::text) text += text_row(*row, style);
    if (style.format == Format::csv) text += csv_row(*row, style, has_cgroups);
    if (style.format == Format::json) text += json_row(*row, style, has_cgroups, table.findings);
  }
  return text;
}

// For --metric-only: a column for each figure, and a line for each scope.
struct Grid {
  std::vector<std::string> titles;
  std::vector<std::pair<const Count*, std::map<std::string, Figure>>> lines;
};

Grid grid_of(const StatTable& table) {
  Grid grid;
  for (const Count& row : table.rows) {
    if (grid.lines.empty() || grid.lines.back().first->scope != row.scope) grid.lines.push_back({&row, {}});
    for (const Figure& figure : row.figures) {
      if ((figure.metric.empty() && figure.unit.ends_with("/sec")) || figure.unit == "CPUs utilized" ||
          figure.unit == "stalled cycles per insn")
        continue;
      std::string title = figure.unit.starts_with("of all") || row.is_per_core_type ? row.event + ' ' + title_of(figure)
                                                                                    : title_of(figure);
      if (row.status == CountStatus::estimated) title += " (estimated)";
      for (int same = 2; grid.lines.back().second.contains(printable(title)); ++same)
        title = fmt::format("{} {} #{}", row.event, title_of(figure), same);
      add_once(grid.titles, printable(title));
      grid.lines.back().second[printable(title)] = figure;
    }
  }
  return grid;
}

std::string grid_line(const Count& first, const std::map<std::string, Figure>& figures,
                      const std::vector<std::string>& titles, const StatStyle& style) {
  std::vector<std::string> cells;
  for (const std::string& title : titles) {
    const Figure figure = figures.contains(title) ? figures.at(title) : Figure{};
    const std::string value = figure.value ? bare_figure(figure) : "";
    if (style.format == Format::text)
      cells.push_back(fmt::format("{:>{}} ", figure.value ? trim(figure_text(figure, style.numbers)) : "",
                                  std::max<std::size_t>(title.size(), 20)));
    if (style.format == Format::csv) cells.push_back(value + style.separator);
    if (style.format == Format::json) cells.push_back(fmt::format("{} : {}", json_quoted(title), json_quoted(value)));
  }
  if (style.format != Format::json)
    return (style.format == Format::csv ? csv_prefix(first, style) : text_prefix(first, style)) + join(cells, "") +
           '\n';
  const std::string members = json_prefix(first, style) + join(cells, ", ");
  return members.substr(0, members.size() - (members.ends_with(", ") ? 2 : 0)) + "}\n";
}

std::string grid_text(const StatTable& table, const StatStyle& style, bool with_heading) {
  const Grid grid = grid_of(table);
  std::string text;
  if (with_heading && !grid.lines.empty() && style.format != Format::json) {
    const Count& first = *grid.lines.front().first;
    if (style.format == Format::text)
      text = fmt::format("{:{}}", first.time_s ? text_heading(style) : "", columns(text_prefix(first, style)));
    const std::array<std::pair<bool, const char*>, 3> leads{{{first.time_s.has_value(), "time"},
                                                             {style.aggregation != Aggregation::whole, "scope"},
                                                             {style.has_cpu_count(), "cpus"}}};
    for (const auto& [is_there, label] : leads)
      text += is_there && style.format == Format::csv ? label + style.separator : "";
    for (const std::string& title : grid.titles)
      text += style.format == Format::csv ? title + style.separator : fmt::format("{:>20} ", title);
    text += '\n';
  }
  for (const auto& [first, figures] : grid.lines) text += grid_line(*first, figures, grid.titles, style);
  return text;
}

std::string raw_readings(const StatTable& table) {
  std::string text;
  for (const Count& row : table.rows) {
    if (row.event.empty()) continue;
    const std::string name = printable(row.scope.empty() ? row.event : row.event + ": " + row.scope);
    text += row.formula.empty() || !row.value
                ? fmt::format("{}: {} {} {}\n", name, row.raw, row.enabled_ns, row.running_ns)
                : fmt::format("{} = {}\n", name, row.formula);
  }
  return text;
}

}  // namespace

std::string stat_summary(const StatTable& table, const StatStyle& style) {
  std::string rows = style.only_figures ? grid_text(table, style, true) : rows_text(table, style);
  if (style.format != Format::text)
    return (style.verbose && style.format == Format::csv ? raw_readings(table) : "") + rows;
  const std::string runs = table.runs_s.size() > 1 ? fmt::format(" ({} runs)", table.runs_s.size()) : "";
  return fmt::format("{}\n Performance counter stats for {}{}:\n\n{}{}{}", style.verbose ? raw_readings(table) : "",
                     printable(style.subject), runs, rows, rows.empty() ? "" : "\n", text_footer(table, style));
}

std::string stat_interval(const StatTable& table, const StatStyle& style, bool with_heading) {
  if (style.only_figures) return grid_text(table, style, with_heading);
  return (with_heading && style.format == Format::text ? text_heading(style) + "             counts unit events\n"
                                                       : "") +
         rows_text(table, style);
}

std::string stat_json_notes(const std::vector<Finding>& findings) {
  const std::string notes = json_extras({}, findings);
  return notes.empty() ? "" : '{' + notes.substr(2) + "}\n";
}

std::string stat_comments(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    if (bears_on_numbers(finding))
      text += fmt::format("# {}{}\n", sentence_of(finding),
                          finding.events.empty() ? "" : printable(" (" + join(finding.events, " ") + ')'));
  }
  return text;
}

}  // namespace whystall
