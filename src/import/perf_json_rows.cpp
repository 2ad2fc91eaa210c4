// One object of perf's -j. A JSON parser would not do: perf writes decimal commas, and some versions drop commas.
#include "base/strings.hpp"
#include "base/text.hpp"
#include "import/paste_lines.hpp"
#include "import/perf_reader.hpp"

namespace whystall {
namespace {

// The next text in quotes, with its escapes as they are.
std::optional<std::string_view> take_quoted(std::string_view& text) {
  const std::size_t open = text.find('"');
  if (open == std::string_view::npos) return std::nullopt;
  std::size_t close = open + 1;
  while (close < text.size() && text[close] != '"') close += text[close] == '\\' ? 2U : 1U;
  if (close >= text.size()) return std::nullopt;
  const std::string_view inside = text.substr(open + 1, close - open - 1);
  text.remove_prefix(close + 1);
  return inside;
}

std::string_view take_value(std::string_view& text) {
  skip_blanks(text);
  if (text.starts_with(':')) text.remove_prefix(1);
  skip_blanks(text);
  if (text.starts_with('"')) return take_quoted(text).value_or("");
  std::size_t length = number_length(text);
  // A tool that has rewritten the JSON may use exponents.
  if (length > 0 && length < text.size() && (text[length] == 'e' || text[length] == 'E'))
    length = text.find_first_not_of("+-0123456789", length + 1);
  const std::string_view number = text.substr(0, length);
  text.remove_prefix(number.size());
  return number;
}

double number_in(std::string_view text) {
  const std::optional<WrittenNumber> number = read_plain(text);
  return number ? number->value : parse_real(text).value_or(PastedRow::absent);
}

struct Object {
  SpeltRow row;
  std::string cpu;
  std::string_view figure, title;
  std::vector<std::pair<std::string_view, std::string_view>> columns;  // of --metric-only

  void add(std::string_view key, std::string_view value) {
    if (key == "interval" || key == "timestamp") {
      row.time_s = number_in(value);
    } else if (key == "counter-value") {
      row.digits = value;
    } else if (key == "unit" || key == "event" || key == "cgroup") {
      (key == "unit" ? row.unit : (key == "event" ? row.event : row.cgroup)) = value;
    } else if (key == "pcnt-running" || key == "variance") {
      (key == "variance" ? row.spread_percent : row.running_percent) = number_in(value);
    } else if (key == "metric-value" || key == "metric-unit") {
      (key == "metric-value" ? figure : title) = value;
    } else if (key == "cpu") {
      row.scope = cpu.assign(value.starts_with("CPU") ? "" : "CPU").append(value);
    } else if (holds(std::to_array<std::string_view>({"core", "socket", "die", "node", "thread", "cache", "cluster"}),
                     key)) {
      row.scope = value;
    } else if (key != "event-runtime") {
      columns.emplace_back(key, value);
    }
  }
};

}  // namespace

bool read_json_row(std::string_view line, PasteBuilder& into) {
  const std::string_view whole = line;
  Object object;
  while (const std::optional<std::string_view> key = take_quoted(line)) object.add(*key, take_value(line));
  SpeltRow& row = object.row;
  const bool is_count = !row.digits.empty();
  if (is_count && (row.event.empty() || !contains(line, "}"))) {
    into.note_unread(whole);
    return true;
  }
  if (is_count) {
    const std::string event = contains(row.event, "\\") ? replace_all(row.event, "\\/", "/") : "";
    if (!event.empty()) row.event = event;
    row.status = read_absence(row.digits).value_or(CountStatus::counted);
    row.number = read_plain(row.digits);
    into.add(row);
  }
  const bool is_perfs = is_count || !object.title.empty() || contains(whole, "\"metricgroup\"");
  if (!object.title.empty()) object.columns = {{object.title, object.figure}};
  bool has_figure = false;
  for (const auto& [title, text] : object.columns) {
    const auto [name, is_percent] = metric_title(title);
    const std::optional<WrittenNumber> number = read_plain(trim(text));
    if (!number || (object.title.empty() && !is_percent)) continue;
    into.add_metric(name, number->value, is_percent || contains(name, " "), row);
    has_figure = true;
  }
  return is_perfs || has_figure;
}

}  // namespace whystall
