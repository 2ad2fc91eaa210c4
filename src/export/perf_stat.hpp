// The text, CSV and JSON of `perf stat`.
#pragma once

#include "export/number_style.hpp"
#include "model/stat_table.hpp"

namespace whystall {

struct StatStyle {
  enum class Format : u8 { text, csv, json };

  Format format = Format::text;
  std::string separator;
  Aggregation aggregation = Aggregation::whole;
  NumberStyle numbers;  // of the text
  std::string subject;  // such as 'ls -l', or process id '7'
  bool is_repeated = false;
  bool shows_runs = false;
  bool only_figures = false;
  bool verbose = false;
  bool labels_summary = false;  // CSV rows that follow intervals say so where the time would be

  [[nodiscard]] bool has_cpu_count() const { return aggregation > Aggregation::thread; }
};

// Only JSON carries the findings, beside the rows that they concern.
std::string stat_summary(const StatTable& table, const StatStyle& style);
std::string stat_interval(const StatTable& table, const StatStyle& style, bool with_heading);
// The findings that bear on the numbers, as lines that start with #.
std::string stat_comments(const std::vector<Finding>& findings);

// The same as one JSON object, for those that no row has carried.
std::string stat_json_notes(const std::vector<Finding>& findings);

// The parts that have a file of their own.
std::string text_row(const Count& row, const StatStyle& style);
std::string text_prefix(const Count& row, const StatStyle& style);
std::string text_heading(const StatStyle& style);
std::string text_footer(const StatTable& table, const StatStyle& style);
std::string figure_text(const Figure& figure, const NumberStyle& numbers);
std::string_view absence_of(const Count& row);

}  // namespace whystall
