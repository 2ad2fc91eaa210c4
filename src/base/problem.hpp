#pragma once

#include <string>
#include <system_error>
#include <utility>
#include <variant>

namespace whystall {

// Why something could not be done, and what the user can do about it.
struct Problem {
  std::string what;
  std::string cause;
  std::string remedy{};
  int error_number = 0;  // the errno behind it, for callers that choose a fallback
};

inline Problem system_problem(std::string what, int error_number, std::string remedy = {}) {
  return {std::move(what), std::generic_category().message(error_number), std::move(remedy), error_number};
}

// A value, or the reason that there is none.
template <class T>
class [[nodiscard]] Expected {
 public:
  Expected(T value) : state_{std::move(value)} {}
  Expected(Problem problem) : state_{std::move(problem)} {}

  explicit operator bool() const noexcept { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const Problem& problem() const { return std::get<1>(state_); }

 private:
  std::variant<T, Problem> state_;
};

}  // namespace whystall
