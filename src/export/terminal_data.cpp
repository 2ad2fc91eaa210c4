// The table of data by stall time, and the layouts of its records.
#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "export/terminal.hpp"

namespace whystall {
namespace {

constexpr u64 drawn_line_bytes = 64;
constexpr std::size_t usual_data_rows = 5;
constexpr double least_data_percent = 2;
constexpr std::size_t most_drawn_lines = 8;

std::string level_text(const DataUse& use) {
  if (use.is_shared) return "shared";
  return use.level ? upper(name(*use.level)) : "-";
}

// A character for each byte of one cache line.
std::string picture_of(std::span<const PlacedField> fields, u64 start, u64 record_bytes, bool unicode) {
  std::string picture;
  for (u64 at = start; at < std::min(start + drawn_line_bytes, record_bytes); ++at) {
    const auto field = std::ranges::find_if(
        fields, [&](const PlacedField& each) { return at >= each.offset && at - each.offset < each.bytes; });
    if (field == fields.end())
      picture += '.';
    else if (field->is_hot)
      picture += unicode ? "█" : "#";
    else
      picture += unicode ? "░" : "-";
  }
  return picture;
}

// The fields that start in a line, with a star on the hot ones.
std::string names_in(std::span<const PlacedField> fields, u64 start) {
  std::vector<std::string> names;
  for (const PlacedField& each : fields) {
    if (each.offset / drawn_line_bytes * drawn_line_bytes == start)
      names.push_back(each.name + (each.is_hot ? "*" : ""));
  }
  return join(names, " ");
}

// A long record keeps the lines with hot fields.
void write_layout(Page& page, std::span<const PlacedField> fields, u64 bytes) {
  const bool is_short = bytes <= most_drawn_lines * drawn_line_bytes;
  std::set<u64> starts;
  for (u64 start = 0; is_short && start < bytes; start += drawn_line_bytes) starts.insert(start);
  for (const PlacedField& each : fields) {
    if (each.is_hot && starts.size() < most_drawn_lines)
      starts.insert(each.offset / drawn_line_bytes * drawn_line_bytes);
  }
  for (const u64 start : starts) {
    page.add(fmt::format("{:>8}  ", start), Page::Ink::faint)
        .add(picture_of(fields, start, bytes, page.style().unicode), Cause::memory)
        .end_line();
    page.paragraph(10, shorten(names_in(fields, start), 3 * drawn_line_bytes), Page::Ink::faint);
  }
}

std::string proposal_text(const DataRow& row, const NewLayout& layout) {
  std::string text = layout.change == "split" ? "With the hot fields in an array of their own"
                     : layout.change == "pad" ? "With each thread's fields apart"
                                              : "In a better order";
  text += ", " + format_count(layout.bytes, "byte");
  if (row.gain)
    text +=
        fmt::format(": about {:.0f}% less CPU time ({:.0f}-{:.0f})", row.gain->percent, row.gain->low, row.gain->high);
  return text + '.';
}

void write_record(Page& page, const DataRow& row) {
  const u64 bytes = row.use.record_bytes.value_or(0);
  page.gap();
  page.paragraph(2,
                 fmt::format("{}, {} bytes, by cache line ({} hot*, {} cold, . hole):", shorten(row.use.type, 60),
                             format_count(bytes), page.style().unicode ? "█" : "#", page.style().unicode ? "░" : "-"),
                 Page::Ink::faint);
  write_layout(page, row.layout, bytes);
  if (!row.proposal) return;
  page.paragraph(2, proposal_text(row, *row.proposal));
  write_layout(page, row.proposal->fields, row.proposal->bytes);
}

}  // namespace

std::string data_title(const DataUse& use) {
  std::string title = use.name;
  if (!use.type.empty()) title += title.empty() ? use.type : fmt::format(" ({})", use.type);
  if (title.empty() && !use.mapping.empty()) title = fmt::format("unnamed, in {}", file_name(use.mapping));
  if (!use.fields.empty()) return fmt::format("{}: {}", title, fmt::join(use.fields, ", "));
  if (!use.type.empty() || use.offsets.empty()) return title;
  if (title.empty()) title = "unnamed";
  if (use.record_bytes) title += fmt::format(", every {} bytes", *use.record_bytes);
  return use.offsets == std::vector<u64>{0}
             ? title
             : fmt::format("{}, at offset{} {}", title, use.offsets.size() > 1 ? "s" : "",
                           fmt::join(use.offsets, ", "));
}

void write_data(Page& page, const Result& result) {
  const bool verbose = page.style().verbose;
  std::vector<const DataRow*> rows;
  for (const DataRow& row : result.data) {
    if (verbose ? row.percent >= 0.5 : row.percent >= least_data_percent && rows.size() < usual_data_rows)
      rows.push_back(&row);
  }
  if (rows.empty()) return;
  page.gap();
  page.paragraph(2, "Stalls by data, of the CPU time; `used` is of each cache line fetched:", Page::Ink::faint);
  page.add(fmt::format("  time{:>10}  {:7}{:>4}  data", "size", "from", "used"), Page::Ink::faint).end_line();
  for (const DataRow* row : rows) {
    const DataUse& use = row->use;
    std::string title = data_title(use);
    if (!row->accesses.empty()) {
      const DataAccess& first = row->accesses.front();
      title += (title.empty() ? "unnamed" : "") +
               (", at " + (first.frame.line > 0 ? line_text(first.frame) : offset_text(first.module, first.address)));
    }
    const std::string figures = fmt::format(
        "{:5.0f}%{:>10}  {:7}{:>4}", row->percent, use.bytes ? format_bytes(static_cast<double>(*use.bytes)) : "-",
        level_text(use), use.used_percent ? fmt::format("{:.0f}%", *use.used_percent) : "-");
    page.paragraph(figures.size() + 2, shorten(title, 200), Page::Ink::plain, figures);
  }
  std::set<std::string_view> drawn;
  for (const DataRow* row : rows) {
    // Without a proposal, only the worst record is drawn, and only if a part of it is wasted.
    const bool is_telling = row->proposal || (row == rows.front() && row->percent >= 10 &&
                                              !std::ranges::all_of(row->layout, &PlacedField::is_hot));
    if (!row->layout.empty() && (verbose || is_telling) && drawn.insert(row->use.type).second) write_record(page, *row);
  }
}

}  // namespace whystall
