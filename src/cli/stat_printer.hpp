#pragma once

#include "cli/options.hpp"
#include "cli/sink.hpp"
#include "export/perf_stat.hpp"

namespace whystall {

// Prints `stat`'s tables and findings where and how the options say.
class StatPrinter {
 public:
  static Expected<StatPrinter> open(Given& given, const StatStyle& style, bool streams);

  void interval(const StatTable& table);
  void summary(const StatTable& table);
  [[nodiscard]] std::optional<Problem> finish() { return sink_.finish(); }

 private:
  StatPrinter(Sink sink, StatStyle style) : sink_{std::move(sink)}, style_{std::move(style)} {}
  void findings(const std::vector<Finding>& all, bool are_beside_rows);

  Sink sink_;
  StatStyle style_;
  bool is_quiet_ = false;
  bool clears_ = false;
  bool has_summary_ = true;
  std::size_t intervals_ = 0;
  std::vector<std::string> said_;
};

}  // namespace whystall
