// Writes JSON through RapidJSON. It never depends on the locale, and bytes that are not UTF-8 become U+FFFD.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"

namespace whystall {

// A number that keeps all its digits, as one that was read from a user's text must.
struct Exact {
  double number;
};

// Empty text and zero stand for absence in memory, and are null in JSON.
template <class T>
std::optional<T> if_known(const T& value) {
  return value == T{} ? std::nullopt : std::optional{value};
}

class JsonWriter {
 public:
  // For people: indented, with nine digits. For storage: on one line, with every digit.
  enum class Style : u8 { readable, exact };

  explicit JsonWriter(Style style = Style::readable);
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;
  ~JsonWriter();

  void value(std::nullptr_t) { literal("null"); }
  void value(std::same_as<bool> auto truth) { literal(truth ? "true" : "false"); }
  template <std::integral T>
  requires(!std::same_as<T, bool>) void value(T number) { literal(std::to_string(number)); }
  void value(double number);  // null if it is not finite
  void value(Exact number);
  void value(std::string_view text);

  template <class T>
  void value(const std::optional<T>& maybe) {
    maybe ? value(*maybe) : value(nullptr);
  }

  template <class T>
  void value(const std::vector<T>& items) {
    array(items, [&](const T& item) { value(item); });
  }

  // A value that is JSON already.
  void literal(std::string_view token);

  void key(std::string_view name) { value(name); }

  template <class T>
  void member(std::string_view name, const T& content) {
    key(name);
    value(content);
  }

  void object(std::invocable auto write_members) {
    bracket('{');
    write_members();
    bracket('}');
  }

  void array(std::invocable auto write_items) {
    bracket('[');
    write_items();
    bracket(']');
  }

  void array(const auto& items, auto write_item) {
    array([&] {
      for (const auto& item : items) write_item(item);
    });
  }

  // A member that is an array of objects.
  void objects(std::string_view name, const auto& items, auto write_members) {
    key(name);
    array(items, [&](const auto& item) { object([&] { write_members(item); }); });
  }

  [[nodiscard]] const std::string& text() const { return text_; }

  // For a document too large to hold: passes on the text so far, and forgets it.
  void drain(std::invocable<std::string_view> auto const& write) {
    write(text_);
    text_.clear();
  }

 private:
  struct Backend;
  void bracket(char which);

  std::string text_;
  std::unique_ptr<Backend> backend_;
};

// As a JSON string.
std::string json_quoted(std::string_view text);

}  // namespace whystall
