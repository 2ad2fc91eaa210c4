// Reads `perf stat` output as people paste it. docs/explain.md lists what is understood.
#pragma once

#include "import/paste_builder.hpp"

namespace whystall {

constexpr std::size_t paste_size_limit = 1024 * mib;

// Text with no counts in it gives no runs.
Expected<PerfOutput> read_perf_output(std::string_view text, const KnowsEvent& knows);

// The forms that have a file of their own. Each says whether the line was of its form.

struct TextRow {
  SpeltRow row;
  std::string_view tail;       // from the first # or bracket on
  bool has_count = false;      // else it holds more figures for the row above
  bool is_perfs = false;       // nothing but perf writes such a line
  std::string_view heading{};  // such as "TopdownL1 (cpu_core)"
};

// Takes the time and the label off a row of text.
void take_place(std::string_view& line, SpeltRow& row);
std::optional<TextRow> read_text_row(std::string_view line);
// Adds the percentages in its tail to the row.
void read_percentages(TextRow& text, PasteBuilder& into);
void read_figures(const TextRow& text, std::string_view pmu, PasteBuilder& into);
// "% tma_retiring" or "percent of slots  retiring", without its number.
std::pair<std::string_view, bool> metric_title(std::string_view text);

class CsvReader {
 public:
  bool read(std::string_view line, PasteBuilder& into);
  [[nodiscard]] bool is_in_use() const { return separator_ != 0; }

 private:
  bool read_with(std::string_view line, char separator, PasteBuilder& into);

  char separator_ = 0;
  std::vector<std::string_view> fields_;
};

bool read_json_row(std::string_view line, PasteBuilder& into);

// The columns of --metric-only and --topdown.
class MetricTable {
 public:
  bool read_heading(std::string_view line);
  bool read_values(std::string_view line, PasteBuilder& into);
  void end(PasteBuilder& into);

 private:
  struct Column {
    std::string name;
    bool is_percent = false;
  };

  bool read_columns(std::string_view line, std::vector<Column>& columns) const;

  char separator_ = ' ';
  std::string heading_;
  std::vector<Column> columns_;
  bool has_rows_ = false;
  std::string open_row_;  // that is wrapped, and lacks values so far
};

}  // namespace whystall
