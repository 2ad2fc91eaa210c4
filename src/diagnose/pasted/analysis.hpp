// One run's counts, read as those of one CPU or of an unknown one.
#pragma once

#include "analyse/pasted/formulas.hpp"
#include "analyse/pasted/totals.hpp"

namespace whystall {

// The counts that may be compared with one another: those of one PMU, mode and cgroup.
struct ContextTree {
  std::string context;
  std::string pmu;
  std::vector<Node> nodes;
  std::string source;
  double weight = 0;  // its cycles, as far as the text shows them
  std::optional<FittedFormulas> formulas{};
  bool is_printed = false;
};

struct RunAnalysis {
  std::vector<Count> totals;
  CodeKeys keys;
  std::vector<ContextTree> trees;  // the most telling first
  std::vector<Finding> findings;
};

// `sources` is null if the CPU is not known.
RunAnalysis analyse(const PerfOutput& output, const PastedRun& run, Sources* sources, const FormulaChoice& choice);
// That tree again, for one interval or CPU.
std::vector<Node> tree_in(const Cell& cell, const RunAnalysis& analysis, const ContextTree& like, Sources* sources);

}  // namespace whystall
