// One CPU's top-down formulas, fitted to the events that someone happened to count.
#pragma once

#include <span>

#include "pmu/metrics/model.hpp"

namespace whystall {

struct FormulaChoice {
  std::optional<int> level;  // else as deep as the counts allow
  std::optional<bool> smt;
};

struct TimeConstants {
  double duration_s = 0;
  std::optional<double> tsc_hz;
};

// The code of each event, by its printed name.
using CodeKeys = std::map<std::string, std::string, std::less<>>;

class FittedFormulas {
 public:
  // Nothing if no root can be computed. `findings` then says what is missing, if some events were there.
  static std::optional<FittedFormulas> fit(Sources& sources, std::size_t core, const CodeKeys& keys,
                                           const FormulaChoice& choice, std::vector<Finding>& findings);

  [[nodiscard]] std::vector<Node> tree(std::span<const Count> rows, const TimeConstants& times) const;
  [[nodiscard]] const std::string& source() const { return model_.source(); }
  [[nodiscard]] std::size_t assumptions() const { return zeros_.size(); }

 private:
  FittedFormulas(Model model, const CodeKeys& keys, int level);
  [[nodiscard]] std::vector<Finding> findings(Sources& sources, const FormulaChoice& choice);

  Model model_;
  std::vector<BoundMetric> metrics_;
  std::multimap<std::string, std::size_t, std::less<>> events_;  // the model's, by their printed names
  EventSet zeros_;                                               // small corrections that were not counted
  std::vector<std::size_t> nodes_;
  std::vector<std::size_t> missing_;
  std::size_t roots_ = 0;
};

// Rows for the kinds of stalled cycles that the other rows add up to on this CPU.
std::vector<Count> derived_stalls(Sources& sources, std::size_t core, const CodeKeys& keys, std::span<const Count> rows,
                                  std::vector<Finding>& findings);

}  // namespace whystall
