#include "base/json_writer.hpp"

#include <fmt/core.h>
#include <rapidjson/prettywriter.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace whystall {
namespace {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.
struct TextStream {
  using Ch = char;
  std::string* text;

  void Put(char c) const { *text += c; }
  void Flush() {}
};
// NOLINTEND(readability-identifier-naming)

std::string as_valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    valid += length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

}  // namespace

struct JsonWriter::Backend {
  Backend(std::string& text, Style chosen) : stream{&text}, style{chosen} { indented.SetIndent(' ', 2); }

  void write(auto action) { style == Style::readable ? action(indented) : action(compact); }

  TextStream stream;
  Style style;
  rapidjson::PrettyWriter<TextStream> indented{stream};
  rapidjson::Writer<TextStream> compact{stream};
};

JsonWriter::JsonWriter(Style style) : backend_{std::make_unique<Backend>(text_, style)} {}

JsonWriter::~JsonWriter() = default;

void JsonWriter::literal(std::string_view token) {
  // RapidJSON writes what comes before the value. Its own copying of a token is slow for millions of them.
  backend_->write([](auto& writer) { writer.RawValue("", 0, rapidjson::kNumberType); });
  text_ += token;
}

void JsonWriter::value(double number) {
  if (backend_->style == Style::exact) return value(Exact{number});
  literal(std::isfinite(number) ? fmt::format("{:.9g}", number) : "null");
}

void JsonWriter::value(Exact number) {
  literal(std::isfinite(number.number) ? fmt::format("{}", number.number) : "null");
}

void JsonWriter::value(std::string_view text) {
  const std::string valid = as_valid_utf8(text);
  backend_->write([&](auto& writer) { writer.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size())); });
}

void JsonWriter::bracket(char which) {
  backend_->write([which](auto& writer) {
    if (which == '{') writer.StartObject();
    if (which == '}') writer.EndObject();
    if (which == '[') writer.StartArray();
    if (which == ']') writer.EndArray();
  });
}

std::string json_quoted(std::string_view text) {
  JsonWriter json;
  json.value(text);
  return json.text();
}

}  // namespace whystall
