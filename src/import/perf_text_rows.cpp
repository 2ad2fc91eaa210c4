// One row of perf's text: [time] [label] count [unit] event [cgroup] [# figure] [( +- spread% )] [(running%)]
#include "base/strings.hpp"
#include "base/text.hpp"
#include "import/paste_lines.hpp"
#include "import/perf_reader.hpp"

namespace whystall {
namespace {

bool starts_with_count(std::string_view text) {
  const std::size_t length = number_length(text);
  return length > 0 ? length == text.size() || is_blank(text[length]) : read_absence(text).has_value();
}

// The names that had spaces in 2009.
bool is_old_name(std::string_view text) {
  constexpr auto names = std::to_array<std::string_view>(
      {"CPU cycles", "cache references", "cache misses", "branch misses", "bus cycles", "task clock ticks",
       "cpu clock ticks", "context switches", "CPU migrations", "minor faults", "major faults"});
  return holds(names, text) || (text.starts_with("raw 0x") && parse_number(text.substr(4)));
}

// Where the words end, and what follows is a figure or a percentage. "[cpu_core]" is still a part of the name.
std::size_t tail_start(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '#' || (c == '(' && (at == 0 || is_blank(text[at - 1])))) return at;
    if (c == '[' && at + 1 < text.size() && (is_digit(text[at + 1]) || text[at + 1] == ' ')) return at;
  }
  return text.size();
}

bool read_names(std::string_view text, SpeltRow& row) {
  std::string_view rest = text;
  const std::string_view first = take_word(rest);
  if (!rest.empty() && is_old_name(text)) {
    row.event = text;
    return true;
  }
  std::string_view after = rest;
  const std::string_view second = take_word(after);
  const bool has_unit = !second.empty() &&
                        (is_unit(first) || (!is_event_shaped(first) && contains(second, "/") && second.ends_with('/')));
  if (has_unit) row.unit = first;
  row.event = has_unit ? take_word(rest) : first;
  if (rest.starts_with('[')) {
    const std::string_view pmu = take_word(rest);
    row.event = {row.event.data(), static_cast<std::size_t>(pmu.data() + pmu.size() - row.event.data())};
  }
  row.cgroup = take_word(rest);
  return rest.empty() && !row.event.empty() && !is_unit(row.event) && !read_plain(row.event) &&
         !read_plain(row.cgroup) &&
         (std::isalnum(static_cast<u8>(row.event[0])) != 0 || row.event[0] == '_' || row.event[0] == '\'');
}

}  // namespace

void take_place(std::string_view& line, SpeltRow& row) {
  std::string_view rest = line;
  std::string_view word = take_word(rest);
  if (const std::optional<double> time_s = read_time(word); time_s || word == "summary") {
    row.time_s = time_s.value_or(PastedRow::absent);
    line = rest;
    word = take_word(rest);
  }
  if (word.empty() || starts_with_count(line)) return;
  if (is_cpu_label(word)) {
    if (std::string_view after = rest; !word.starts_with("CPU") && parse_integer(take_word(after))) rest = after;
    row.scope = word;
    line = rest;
    return;
  }
  // A thread's name has up to 15 characters, and may hold spaces.
  for (; !word.empty() && word.data() - line.data() < 16; word = take_word(rest)) {
    if (!is_thread_label(word) || !(starts_with_count(rest) || rest.starts_with('#'))) continue;
    row.scope = {line.data(), static_cast<std::size_t>(word.data() + word.size() - line.data())};
    line = rest;
    return;
  }
}

std::optional<TextRow> read_text_row(std::string_view line) {
  TextRow text;
  SpeltRow& row = text.row;
  take_place(line, row);
  if (!starts_with_count(line)) {
    const std::size_t mark = line.find('#');
    text.heading = trim(line.substr(0, mark));
    text.tail = line.substr(std::min(mark, line.size()));
    std::string_view figure = text.tail.substr(std::min<std::size_t>(text.tail.size(), 1));
    skip_blanks(figure);
    const bool is_figure = number_length(figure) > 0 || figure.starts_with("nan") || figure.starts_with("-nan");
    text.is_perfs = row.time_s >= 0 || text.heading.starts_with("Topdown") || text.heading.starts_with("Pipeline");
    // A count that cannot be read is no heading.
    const bool is_heading = words(text.heading).size() <= 2 && number_length(text.heading) == 0;
    return is_figure && is_heading ? std::optional{text} : std::nullopt;
  }
  text.has_count = true;
  row.status = read_absence(line).value_or(CountStatus::counted);
  row.digits = line.substr(0, row.status == CountStatus::counted ? number_length(line) : line.find('>') + 1);
  row.number = read_grouped(row.digits);
  line = line.substr(row.digits.size());
  text.tail = line.substr(tail_start(line));
  if (!read_names(trim(line.substr(0, line.size() - text.tail.size())), row)) return std::nullopt;
  if (text.tail.starts_with("(msec")) row.unit = "msec";
  text.is_perfs = row.time_s >= 0 || row.status != CountStatus::counted || text.tail.starts_with("(events)") ||
                  text.tail.starts_with("(msec") || is_cpu_label(row.scope);
  return text;
}

void read_percentages(TextRow& text, PasteBuilder& into) {
  const std::string_view tail = text.tail;
  for (std::size_t sign = 0; (sign = tail.find('%', sign + 1)) != std::string_view::npos;) {
    const std::string_view after = trim(tail.substr(sign + 1, 2));
    const std::size_t open = tail.find_last_of("([", sign);
    if (open == std::string_view::npos || !(after.starts_with(')') || after.starts_with(']'))) continue;
    std::string_view inside = trim(tail.substr(open + 1, sign - open - 1));
    const bool is_spread = inside.starts_with("+-");
    inside = trim(inside.substr(is_spread ? 2 : (inside.starts_with("scaled from") ? 11 : 0)));
    const std::optional<WrittenNumber> number = read_plain(inside);
    if (!number || !number->has_fraction || number->value < 0) continue;
    (is_spread ? text.row.spread_percent : text.row.running_percent) = number->value;
    text.is_perfs = true;
    into.note_point(number->point);
  }
}

std::pair<std::string_view, bool> metric_title(std::string_view text) {
  skip_blanks(text);
  const bool is_percent = text.starts_with('%') || text.starts_with("percent");
  if (text.starts_with('%')) text.remove_prefix(1);
  // AMD's unit is %slots or %ops.
  if (is_percent && (text.starts_with("slots ") || text.starts_with("ops "))) take_word(text);
  text = trim(text);
  // A metric's own name follows its unit.
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view word = take_word(rest);
    if (word.find('_') != std::string_view::npos || (rest.empty() && text.starts_with("percent")))
      return {word, is_percent};
  }
  return {text, is_percent};
}

void read_figures(const TextRow& text, std::string_view pmu, PasteBuilder& into) {
  std::string_view tail = text.tail;
  for (std::size_t mark = 0; (mark = tail.find('#')) != std::string_view::npos;) {
    tail.remove_prefix(mark + 1);
    std::string_view figure = tail.substr(0, tail_start(tail));
    skip_blanks(figure);
    const std::size_t length = std::min({figure.find(' '), figure.find('%'), figure.size()});
    const std::optional<WrittenNumber> number = read_plain(figure.substr(0, length));
    if (!number && !figure.substr(0, length).ends_with("nan")) continue;
    if (number) into.note_point(number->point);
    const auto [name, is_percent] = metric_title(figure.substr(length));
    into.add_metric(name, number ? std::optional{number->value} : std::nullopt, is_percent, text.row, pmu);
  }
}

}  // namespace whystall
