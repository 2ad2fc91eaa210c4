#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "export/figure_text.hpp"
#include "export/perf_stat.hpp"

namespace whystall {
namespace {

constexpr std::size_t figure_width = 35;

// A locale's separator may take several bytes.
std::string to_right(const std::string& text, std::size_t width) {
  return std::string(width - std::min(width, columns(text)), ' ') + text;
}

std::string spread_text(double percent, const NumberStyle& numbers) {
  return fmt::format("  ( +-{}% )", to_right(numbers.plain(percent, 2), 6));
}

std::string figure_column(const Figure& figure, const NumberStyle& numbers) {
  return fmt::format(
      "{:{}}", figure.value ? fmt::format(" # {} {}", figure_text(figure, numbers), printable(title_of(figure))) : "",
      figure_width);
}

std::string finished(std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  return line + '\n';
}

std::string repeated_footer(const StatTable& table, const StatStyle& style) {
  const NumberStyle& numbers = style.numbers;
  const double mean_s = table.elapsed_s();
  const auto runs = static_cast<double>(table.runs_s.size());
  double squares = 0;
  for (const double run_s : table.runs_s) squares += (run_s - mean_s) * (run_s - mean_s);
  const double error_s = std::sqrt(squares / (runs - 1) / runs);
  const int decimals = 2 + (error_s > 1 ? 0 : static_cast<int>(std::ceil(-std::log10(std::max(error_s, 1e-7)))));
  const std::string mean = to_right(numbers.plain(mean_s, decimals), 18);
  std::string text;
  if (style.shows_runs) {
    const std::string indent(mean.find_first_not_of(' '), ' ');
    text += indent + "# Table of individual measurements:\n";
    for (const double run_s : table.runs_s) {
      const auto marks = static_cast<std::size_t>(std::min(1 + 20 * share(std::abs(run_s - mean_s), run_s), 100.0));
      text += fmt::format("{} ({}{}) {}\n", to_right(numbers.plain(run_s, decimals), 18), run_s < mean_s ? '-' : '+',
                          numbers.plain(std::abs(run_s - mean_s), decimals), std::string(marks, '#'));
    }
    text += fmt::format("\n{}# Final result:\n", indent);
  }
  return fmt::format("{}{} +- {} seconds time elapsed{}\n\n", text, mean, numbers.plain(error_s, decimals),
                     spread_text(100 * share(error_s, mean_s), numbers));
}

}  // namespace

std::string_view absence_of(const Count& row) {
  return row.status == CountStatus::not_supported ? "<not supported>" : "<not counted>";
}

std::string figure_text(const Figure& figure, const NumberStyle& numbers) {
  const double value = figure.value.value_or(0);
  switch (figure.form) {
    case Figure::Form::ratio: return to_right(numbers.plain(value, 2), 7) + ' ';
    case Figure::Form::percent: return to_right(numbers.plain(value, 2), 7) + '%';
    case Figure::Form::fine_percent: return to_right(numbers.plain(value, 3), 8) + " %";
    case Figure::Form::metric: return to_right(numbers.plain(value, figure.unit.starts_with('%') ? 1 : 2), 8);
    default: return to_right(numbers.plain(value, 3), 8);
  }
}

std::string text_prefix(const Count& row, const StatStyle& style) {
  std::string time = row.time_s ? fmt::format("{:16.9f} ", *row.time_s) : "";
  const std::string scope = printable(row.scope);
  const std::size_t dash = scope.rfind('-');
  switch (style.aggregation) {
    case Aggregation::whole: return time;
    case Aggregation::cpu: return fmt::format("{}{:11}", time, scope);
    case Aggregation::thread:
      return fmt::format("{}{}-{:13} ", time, to_right(scope.substr(0, dash), 16), scope.substr(dash + 1));
    case Aggregation::core: return fmt::format("{}{:15} {:4} ", time, scope, row.cpus);
    case Aggregation::die: return fmt::format("{}{:12} {:4} ", time, scope, row.cpus);
    default: return fmt::format("{}{:6} {:4} ", time, scope, row.cpus);
  }
}

std::string text_heading(const StatStyle& style) {
  constexpr std::array<std::string_view, 7> labels{"",
                                                   " CPU       ",
                                                   "             comm-pid     ",
                                                   " core            cpus",
                                                   " die          cpus",
                                                   " socket cpus",
                                                   " node   cpus"};
  return fmt::format("#           time{}", labels.at(static_cast<std::size_t>(style.aggregation)));
}

std::string text_row(const Count& row, const StatStyle& style) {
  const NumberStyle& numbers = style.numbers;
  const std::string prefix = text_prefix(row, style);
  const std::string value =
      row.value ? numbers.grouped(*row.value, row.is_fractional ? 2 : 0) : std::string{absence_of(row)};
  std::string line = row.event.empty() ? fmt::format("{}{:56}", prefix, "")
                                       : fmt::format("{}{} {:4} {:32}", prefix, to_right(value, 18),
                                                     printable(row.unit), printable(row.event));
  if (!row.cgroup.empty()) line += fmt::format(" {:16}", printable(row.cgroup));
  const std::size_t indent = columns(line) - columns(prefix);
  std::string text;
  for (std::size_t i = 0; i < std::max<std::size_t>(row.figures.size(), 1); ++i) {
    if (i > 0) text += finished(std::exchange(line, prefix + std::string(indent, ' ')));
    line += figure_column(row.figures.empty() ? Figure{} : row.figures[i], numbers);
  }
  if (row.spread_percent > 0.0) line += spread_text(*row.spread_percent, numbers);
  if (row.running_ns != row.enabled_ns) line += fmt::format("  ({}%)", numbers.plain(row.running_percent(), 2));
  if (row.status == CountStatus::estimated) line += fmt::format("  (estimated){}", margin_note(row));
  return text + finished(line);
}

std::string text_footer(const StatTable& table, const StatStyle& style) {
  if (table.runs_s.size() > 1) return repeated_footer(table, style);
  const auto seconds = [&](double value, const char* what) {
    return fmt::format("{} seconds {}\n", to_right(style.numbers.plain(value, 9), 18), what);
  };
  const std::string elapsed = seconds(table.elapsed_s(), "time elapsed") + '\n';
  return table.user_s ? elapsed + seconds(*table.user_s, "user") + seconds(table.kernel_s.value_or(0), "sys") + "\n\n"
                      : elapsed;
}

}  // namespace whystall
