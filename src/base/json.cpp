#include "base/json.hpp"

#include <fmt/core.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "base/text.hpp"

namespace whystall {
namespace {

// RapidJSON chooses these names, and finds them without virtual functions.
// NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)

// RapidJSON's own allocator would go on with a null pointer.
struct CheckedAllocator : rapidjson::CrtAllocator {
  void* Malloc(std::size_t size) { return Realloc(nullptr, 0, size); }
  void* Realloc(void* block, std::size_t old_size, std::size_t size) {
    void* const moved = CrtAllocator::Realloc(block, old_size, size);
    if (moved == nullptr && size > 0) throw std::bad_alloc{};
    return moved;
  }
};

using Tree =
    rapidjson::GenericDocument<rapidjson::UTF8<>, rapidjson::MemoryPoolAllocator<CheckedAllocator>, CheckedAllocator>;
using TreeValue = Tree::ValueType;

// NOLINTBEGIN(clang-analyzer-core.NullPointerArithm): it assumes that RapidJSON's stack has a top but no base
struct ShallowTree : Tree {
  std::size_t depth = 0;

  bool StartObject() { return ++depth <= json_depth_limit && Tree::StartObject(); }
  bool StartArray() { return ++depth <= json_depth_limit && Tree::StartArray(); }
  bool EndObject(rapidjson::SizeType size) { return --depth, Tree::EndObject(size); }
  bool EndArray(rapidjson::SizeType size) { return --depth, Tree::EndArray(size); }
};
// NOLINTEND(clang-analyzer-core.NullPointerArithm)

// NOLINTEND(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)

const TreeValue& tree_value(const void* value) {
  static const TreeValue null;
  return value != nullptr ? *static_cast<const TreeValue*>(value) : null;
}

std::string_view string_in(const TreeValue& value) { return {value.GetString(), value.GetStringLength()}; }

std::string why_not_json(rapidjson::ParseErrorCode code) {
  if (code == rapidjson::kParseErrorTermination)
    return fmt::format("it is nested deeper than the limit of {}", json_depth_limit);
  if (code == rapidjson::kParseErrorStringInvalidEncoding) return "this is not UTF-8";
  std::string message = rapidjson::GetParseError_En(code);
  message.pop_back();
  message[0] = static_cast<char>(message[0] - 'A' + 'a');
  return message;
}

}  // namespace

// Strings and numbers are parsed in place, so they point into `text`.
struct JsonDocument::Parsed {
  std::string text;
  ShallowTree tree;
};

Json::Json(const void* value, std::string_view key, const char* place) : value_{value}, key_{key}, place_{place} {
  const TreeValue& own = tree_value(value);
  if (own.IsString()) place_ = own.GetString();
  if (own.IsObject() && own.MemberCount() > 0) place_ = own.MemberBegin()->name.GetString();
}

Json::Kind Json::kind() const {
  const TreeValue& value = tree_value(value_);
  // Numbers are kept as text, so that no digit is lost. Only a real string follows a quote.
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a string that was parsed in place lies within the text
  if (value.IsString()) return value.GetString()[-1] == '"' ? Kind::string : Kind::number;
  if (value.IsArray()) return Kind::array;
  if (value.IsObject()) return Kind::object;
  return value.IsBool() ? Kind::boolean : Kind::null;
}

std::string_view Json::view() const {
  const TreeValue& value = tree_value(value_);
  if (value.IsBool()) return value.GetBool() ? "true" : "false";
  return value.IsString() ? string_in(value) : "";
}

std::size_t Json::size() const {
  const TreeValue& value = tree_value(value_);
  if (value.IsArray()) return value.Size();
  return value.IsObject() ? value.MemberCount() : 0;
}

Json Json::at(std::size_t index) const {
  const TreeValue& value = tree_value(value_);
  if (index >= size()) return {nullptr, {}, place_};
  if (value.IsArray()) return {value.Begin() + index, {}, place_};
  const auto member = value.MemberBegin() + static_cast<std::ptrdiff_t>(index);
  return {&member->value, string_in(member->name), member->name.GetString()};
}

std::vector<Json> Json::items() const {
  std::vector<Json> all(size());
  for (std::size_t index = 0; index < all.size(); ++index) all[index] = at(index);
  return all;
}

Json Json::operator[](std::string_view name) const {
  if (const TreeValue& value = tree_value(value_); value.IsObject()) {
    for (const auto& member : value.GetObject()) {
      if (string_in(member.name) == name) return {&member.value, string_in(member.name), member.name.GetString()};
    }
  }
  Json inherited = defaults_ != nullptr ? defaults()[name] : Json{};
  inherited.place_ = place_;
  return inherited;
}

Json Json::with_defaults(const Json& other) const {
  Json both = *this;
  both.defaults_ = other.value_;
  return both;
}

Expected<JsonDocument> JsonDocument::parse(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.replace(0, 3, "   ");
  const auto failure = [&](std::size_t offset, std::string_view why, int error_number = 0) {
    return Problem{"it is not JSON", fmt::format("{}: {}", place_in(text, offset), why), "", error_number};
  };
  const std::string_view content = trim(text);
  if (content.empty()) return failure(0, "it is empty");
  if (content[0] != '{' && content[0] != '[') return failure(0, "it does not start like JSON");

  // Parsing in place spoils the line ends that a message counts, so it takes a copy. The check of a broken UTF-8
  // sequence reads a few bytes on.
  const auto parsed = std::make_shared<Parsed>();
  parsed->text.reserve(text.size() + 4);
  parsed->text.append(text).append(4, '\0');
  rapidjson::InsituStringStream stream{parsed->text.data()};
  rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, CheckedAllocator> reader;
  auto read = [&](Tree& /*itself*/) {
    using namespace rapidjson;
    return !reader
                .Parse<kParseInsituFlag | kParseNumbersAsStringsFlag | kParseValidateEncodingFlag>(stream, parsed->tree)
                .IsError();
  };
  parsed->tree.Populate(read);
  if (!reader.HasParseError() && stream.Tell() < text.size()) return failure(stream.Tell(), "text follows the end");
  if (!reader.HasParseError()) return JsonDocument{parsed};
  const bool is_cut = stream.Tell() >= text.size() && reader.GetParseErrorCode() != rapidjson::kParseErrorTermination;
  return is_cut ? failure(text.size(), "it ends too early", ENODATA)
                : failure(reader.GetErrorOffset(), why_not_json(reader.GetParseErrorCode()));
}

Json JsonDocument::root() const { return {&static_cast<const TreeValue&>(parsed_->tree), {}, parsed_->text.data()}; }

std::size_t JsonDocument::offset_of(const Json& value) const {
  return static_cast<std::size_t>(value.place_ - parsed_->text.data());
}

std::string without_layout(std::string_view json) {
  std::string compact;
  for (const std::string_view line : split(json, '\n')) compact += trim(line);
  return compact;
}

std::string place_in(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1, before.size() - before.rfind('\n'));
}

}  // namespace whystall
