// One grammar for the formulas of Intel, the kernel and Arm.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/numbers.hpp"
#include "base/problem.hpp"

namespace whystall {

constexpr std::size_t formula_size_limit = 64 * kib;
constexpr std::size_t formula_depth_limit = 256;

class Formula {
 public:
  enum class Operation : u8 {
    number,
    name,
    negate,
    add,
    subtract,
    multiply,
    divide,
    remainder,
    less,
    greater,
    at_most,
    at_least,
    equal,
    both,
    either,
    differ,
    minimum,
    maximum,
    ratio,
    choose
  };
  struct Step {
    Operation operation = Operation::number;
    std::array<u32, 3> operands{};  // earlier steps; for a name, its number in `names`
    double number = 0;
  };

  // Gives the value of a name by its number, or nothing if it is not known.
  using Values = std::function<std::optional<double>(std::size_t name)>;

  // A problem's cause says where it is wrong.
  static Expected<Formula> parse(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }
  // The longest chain of operations, which is how deeply `evaluate` recurses.
  [[nodiscard]] std::size_t depth() const { return depth_; }
  // Events and metrics as perf spells them, #literals, and calls such as "has_event(x)".
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  // Nothing if a value that matters is unknown, or a divisor is zero.
  [[nodiscard]] std::optional<double> evaluate(const Values& values) const;
  // The names that can matter, given the values that are known beforehand.
  [[nodiscard]] std::vector<std::size_t> needed(const Values& known) const;

 private:
  friend class FormulaParser;

  [[nodiscard]] std::optional<double> value_at(u32 step, const Values& values) const;
  void collect(u32 step, const Values& known, std::vector<bool>& is_needed) const;

  std::string text_;
  std::vector<Step> steps_;  // the whole is the last
  std::vector<std::string> names_;
  std::size_t depth_ = 0;
};

}  // namespace whystall
