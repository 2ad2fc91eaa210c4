// Reads JSON through RapidJSON, whose large headers are kept out of the rest of the source.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "base/problem.hpp"

namespace whystall {

// A view of one value in a `JsonDocument`, which must outlive it. A missing member is null.
class Json {
 public:
  enum class Kind : u8 { null, boolean, number, string, array, object };

  Json() = default;

  [[nodiscard]] Kind kind() const;
  explicit operator bool() const { return kind() != Kind::null; }
  // A string's content, or a number or boolean as it was written.
  [[nodiscard]] std::string_view view() const;
  [[nodiscard]] std::string text() const { return std::string{view()}; }
  // Its name, if it is a member.
  [[nodiscard]] std::string key() const { return std::string{key_}; }

  // The elements of an array, or the members of an object.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Json at(std::size_t index) const;
  [[nodiscard]] std::vector<Json> items() const;
  Json operator[](std::string_view name) const;

  // The same object, which takes the members that it lacks from another.
  [[nodiscard]] Json with_defaults(const Json& other) const;
  [[nodiscard]] Json defaults() const { return {defaults_, {}, place_}; }

 private:
  friend class JsonDocument;
  Json(const void* value, std::string_view key, const char* place);

  const void* value_ = nullptr;
  const void* defaults_ = nullptr;
  std::string_view key_;
  const char* place_ = nullptr;  // in the document's text, at or near the value
};

constexpr std::size_t json_depth_limit = 32;

class JsonDocument {
 public:
  // A problem's cause says where the text is wrong. Its error number is ENODATA if the text is only cut short.
  static Expected<JsonDocument> parse(std::string text);

  [[nodiscard]] Json root() const;
  // Where a value stood in the text.
  [[nodiscard]] std::size_t offset_of(const Json& value) const;

 private:
  struct Parsed;
  explicit JsonDocument(std::shared_ptr<const Parsed> parsed) : parsed_{std::move(parsed)} {}

  std::shared_ptr<const Parsed> parsed_;
};

// Puts indented JSON on one line.
std::string without_layout(std::string_view json);

// "line 12, column 3"
std::string place_in(std::string_view text, std::size_t offset);

}  // namespace whystall
