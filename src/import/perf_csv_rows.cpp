// One row of perf's -x: [time] [label [CPUs]] count [unit] event [cgroup] [spread%] [running ns, running %] [figure,
// unit] perf quotes nothing, so the separator may also stand in an event's name or be the decimal mark.
#include "base/strings.hpp"
#include "base/text.hpp"
#include "import/paste_lines.hpp"
#include "import/perf_reader.hpp"

namespace whystall {
namespace {

bool is_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }
bool is_numeric(std::string_view text) {
  return !text.empty() && is_digit(text[0]) && text.find_first_not_of("0123456789.,% ") == std::string_view::npos;
}
std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.data(), static_cast<std::size_t>(last.data() + last.size() - first.data())};
}

// A spreadsheet adds quotes.
void split_fields(std::string_view line, char separator, std::vector<std::string_view>& fields) {
  fields.clear();
  for (std::size_t at = 0; at <= line.size() && fields.size() < 64; ++at) {
    while (at < line.size() && line[at] == ' ' && separator != ' ') ++at;
    const bool is_quoted = at < line.size() && line[at] == '"';
    const std::size_t start = at + (is_quoted ? 1 : 0);
    std::size_t end = start;
    while (end < line.size() && line[end] != (is_quoted ? '"' : separator)) ++end;
    at = is_quoted ? std::min(line.find(separator, end), line.size()) : end;
    while (end > start && line[end - 1] == ' ') --end;
    fields.push_back(line.substr(start, end - start));
  }
}

class Fields {
 public:
  Fields(std::span<const std::string_view> all, char separator) : rest_{all}, separator_{separator} {}

  [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : ""; }
  [[nodiscard]] bool is_done() const { return rest_.empty(); }
  std::string_view take() {
    const std::string_view field = peek();
    rest_ = rest_.subspan(std::min<std::size_t>(rest_.size(), 1));
    return field;
  }
  // With its decimals, if a decimal comma has made them a field of their own.
  std::string_view take_number(std::initializer_list<std::size_t> decimals) {
    const std::string_view whole = take();
    const std::string_view next = peek().substr(0, peek().find('%'));
    const bool is_split = separator_ == ',' && is_digits(whole) && is_digits(next) && holds(decimals, next.size());
    return is_split ? spanning(whole, take()) : whole;
  }
  std::string_view take_event() {
    std::string_view event = take();
    const auto goes_on = [&] {
      if (separator_ == '/' || separator_ == ':') return !is_numeric(peek()) && !(peek().empty() && peek(1).empty());
      return separator_ == ',' && std::ranges::count(event, '/') == 1 && !is_numeric(peek());
    };
    while (!is_done() && goes_on()) event = spanning(event, take());
    return event;
  }
  // "0,12%" is two fields.
  [[nodiscard]] bool is_at_spread() const {
    return is_numeric(peek()) && (peek().ends_with('%') || (separator_ == ',' && peek(1).size() == 3 &&
                                                            is_numeric(peek(1)) && peek(1)[2] == '%'));
  }

 private:
  std::span<const std::string_view> rest_;
  char separator_;
};

void read_place(Fields& fields, SpeltRow& row) {
  // A spreadsheet drops a time's last zeros. A count is never followed by a label or another such number.
  const std::optional<WrittenNumber> first = contains(fields.peek(), ".") ? read_plain(fields.peek()) : std::nullopt;
  const std::string_view next = fields.peek(1);
  if (first && first->value >= 0 &&
      (read_time(fields.peek()) || is_numeric(next) || is_cpu_label(next) || read_absence(next)))
    row.time_s = read_plain(fields.take())->value;
  if (fields.peek() == "summary") fields.take();
  if (is_cpu_label(fields.peek()) || is_thread_label(fields.peek())) row.scope = fields.take();
  if (is_cpu_label(row.scope) && !row.scope.starts_with("CPU")) fields.take();
}

// Says whether it has the fields that only perf writes.
bool read_times(Fields& fields, SpeltRow& row) {
  const auto take_spread = [&] {
    const std::string_view text = fields.is_at_spread() ? fields.take_number({2}) : "";
    if (const auto spread = read_plain(text.substr(0, text.find('%')))) row.spread_percent = spread->value;
  };
  if (!is_numeric(fields.peek()) && is_numeric(fields.peek(1))) row.cgroup = fields.take();
  take_spread();
  // A spreadsheet may have grouped the running time, or given it a point.
  const std::optional<WrittenNumber> time = is_digits(fields.peek()) ? std::nullopt : read_grouped(fields.peek());
  if (!is_digits(fields.peek()) && !(time && (time->is_grouped || fields.peek().ends_with(".0")))) return false;
  fields.take();
  const std::optional<WrittenNumber> percent = read_plain(fields.take_number({2}));
  if (percent && percent->value >= 0 && percent->value <= 101) row.running_percent = percent->value;
  take_spread();
  return row.running_percent >= 0 && percent->has_fraction;
}

void read_figure(Fields& fields, const SpeltRow& row, PasteBuilder& into) {
  while (fields.peek().empty() && !fields.is_done()) fields.take();
  const std::optional<WrittenNumber> figure = read_plain(fields.take_number({1, 2, 3}));
  const auto [name, is_percent] = metric_title(fields.take());
  if (figure && !name.empty()) into.add_metric(name, figure->value, is_percent || contains(name, " "), row);
}

}  // namespace

bool CsvReader::read_with(std::string_view line, char separator, PasteBuilder& into) {
  split_fields(line, separator, fields_);
  Fields fields{fields_, separator};
  SpeltRow row;
  read_place(fields, row);
  if (separator == separator_ && fields_.size() > 4 && fields.peek().empty() && fields.peek(1).empty()) {
    while (!fields.is_done() && !(is_numeric(fields.peek()) &&
                                  !is_numeric(fields.peek(separator == ',' && is_digits(fields.peek(1)) ? 2 : 1)) &&
                                  !fields.peek(1).empty()))
      fields.take();
    read_figure(fields, row, into);
    return true;
  }
  row.status = read_absence(fields.peek()).value_or(CountStatus::counted);
  if (row.status == CountStatus::counted && number_length(fields.peek()) == 0) {
    const bool is_damaged =
        separator != ' ' && is_digits(fields.peek(3)) && is_numeric(fields.peek(4)) && into.knows(fields.peek(2));
    if (is_damaged) into.note_unread(line);
    return is_damaged;
  }
  row.digits = fields.take_number({2, 6});
  // A spreadsheet may have grouped the digits.
  row.number = row.digits.size() > 4 && !is_digit(row.digits[row.digits.size() - 4]) ? read_grouped(row.digits)
                                                                                     : read_plain(row.digits);
  if (!row.number) row.number = read_grouped(row.digits);
  if (fields.peek().empty() || is_unit(fields.peek())) row.unit = fields.take();
  row.event = fields.take_event();
  if (row.event.empty() || is_numeric(row.event)) return false;
  const bool is_perfs = read_times(fields, row) && row.number;
  const bool is_like_the_last = separator == separator_ && row.running_percent >= 0;
  if (!is_perfs && !is_like_the_last && row.status == CountStatus::counted &&
      (separator == ' ' || !into.knows(row.event)))
    return false;
  into.add(row);
  read_figure(fields, row, into);
  separator_ = separator;
  return true;
}

bool CsvReader::read(std::string_view line, PasteBuilder& into) {
  if (separator_ != 0 && read_with(line, separator_, into)) return true;
  const std::string_view start = line.substr(0, 64);
  return std::ranges::any_of(std::string_view{";\t|,/:@#~^!$& "}, [&](char separator) {
    return start.find(separator) != std::string_view::npos && read_with(line, separator, into);
  });
}

}  // namespace whystall
