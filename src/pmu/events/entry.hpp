#pragma once

#include <array>
#include <string>

#include "base/strings.hpp"

namespace whystall {

// An event or a metric as one source defines it. What the source does not say is empty.
struct Entry {
  std::string name;
  std::string unit{};   // the family of its PMU; empty for the core's
  std::string terms{};  // such as "event=0xb1,umask=0x1". A metric's formula
  std::string description{};
  std::string source{};  // its kind, then a comma and the file
  // Words: metric, architectural, deprecated, alone, precise, only-precise; for metrics, node and constraints.
  std::string flags{};
  std::string counters{};
  std::string counters_smt_off{};
  std::string errata{};
  std::string period{};
  std::string scale{};     // a factor and a unit, such as "64Bytes"
  std::string spelling{};  // libpfm4's
  std::string compat{};    // an expression for the `identifier` of the PMUs that have it
  std::string groups{};    // of a metric, between semicolons
  std::string parent{};
  std::string level{};
  std::string threshold{};
  std::string locate{};  // the events that find a metric's source lines

  [[nodiscard]] bool is(std::string_view flag) const { return has_word(flags, flag); }
  void mark(std::string_view flag, bool applies = true) {
    if (applies) flags.append(flags.empty() ? "" : " ").append(flag);
  }
  [[nodiscard]] std::string_view source_kind() const { return cut(source, ',').first; }
  bool operator==(const Entry&) const = default;
};

// The first four are those that an index gives without copying.
inline constexpr std::array entry_fields{
    &Entry::name,        &Entry::unit,   &Entry::terms,    &Entry::flags,
    &Entry::description, &Entry::source, &Entry::counters, &Entry::counters_smt_off,
    &Entry::errata,      &Entry::period, &Entry::scale,    &Entry::spelling,
    &Entry::compat,      &Entry::groups, &Entry::parent,   &Entry::level,
    &Entry::threshold,   &Entry::locate};

}  // namespace whystall
