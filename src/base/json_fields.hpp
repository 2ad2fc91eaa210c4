// One description of a type's fields serves both for writing JSON and for reading it:
//
//     void describe(JsonFields& json, Frame& frame) {
//       json("function", frame.function);
//       json.or_null("line", frame.line);
//     }
//
// A type that is no object has a `transfer` instead. A missing or null member leaves its field as it is.
#pragma once

#include <array>
#include <limits>
#include <map>
#include <set>

#include "base/json.hpp"
#include "base/json_writer.hpp"

namespace whystall {

class JsonFields {
 public:
  explicit JsonFields(JsonWriter& out) : out_{&out} {}
  // `fault` gets the first value that is wrong, as in "hotspots[3].line is not a number".
  JsonFields(const Json& in, std::string& fault) : in_{in}, fault_{&fault} {}

  [[nodiscard]] bool is_reading() const { return out_ == nullptr; }
  [[nodiscard]] const Json& in() const { return in_; }
  [[nodiscard]] JsonWriter& out() const { return *out_; }

  // A member.
  void operator()(std::string_view key, auto&& field) {
    if (out_ != nullptr) out_->key(key);
    JsonFields member = out_ != nullptr ? *this : inner(in_[key], key, 0);
    if (out_ != nullptr || member.in_) transfer(member, field);
  }

  // A member that is null where the field is empty or zero.
  template <class T>
  void or_null(std::string_view key, T& field) {
    is_reading() || field != T{} ? (*this)(key, field) : out_->member(key, nullptr);
  }

  // A member that is written only if `is_set`.
  void only_if(bool is_set, std::string_view key, auto&& field) {
    if (is_reading() || is_set) (*this)(key, field);
  }

  // This value as an array of different things, which is shorter than an object.
  void row(auto&&... fields) {
    std::size_t index = 0;
    if (out_ != nullptr) return out_->array([&] { (transfer(*this, fields), ...); });
    if (expect(Json::Kind::array)) (read_item(index++, fields), ...);
  }

  void read_item(std::size_t index, auto& field) const {
    JsonFields item = inner(in_.at(index), {}, index);
    if (item.in_) transfer(item, field);
  }

  // While reading: whether the value is of that kind. Any other is a fault.
  bool expect(Json::Kind kind) const;  // NOLINT(modernize-use-nodiscard)
  void refuse(std::string_view why) const;

 private:
  [[nodiscard]] JsonFields inner(const Json& value, std::string_view key, std::size_t index) const;
  [[nodiscard]] std::string path() const;

  JsonWriter* out_ = nullptr;
  Json in_;
  std::string* fault_ = nullptr;
  const JsonFields* parent_ = nullptr;
  std::string_view key_;
  std::size_t index_ = 0;
};

// A time or a size, which cannot be negative.
struct Amount {
  double& value;
};

// A number that is written as a string such as "0x1b".
struct Hex {
  u64& value;
};

// A number that is written with all its digits.
struct Digits {
  std::optional<double>& value;
};

void transfer(JsonFields& json, bool& field);
void transfer(JsonFields& json, std::string& field);
void transfer(JsonFields& json, double& field);
void transfer(JsonFields& json, Amount field);
void transfer(JsonFields& json, Hex field);
void transfer(JsonFields& json, Digits field);
void transfer(JsonFields& json, u64& field, u64 most);
void transfer(JsonFields& json, i64& field, i64 most);
// A choice among names, as its number.
void transfer(JsonFields& json, std::size_t& field, std::span<const std::string_view> names);

template <std::integral T>
void transfer(JsonFields& json, T& field) {
  std::conditional_t<std::is_signed_v<T>, i64, u64> wide = field;
  transfer(json, wide, decltype(wide){std::numeric_limits<T>::max()});
  if (json.is_reading()) field = static_cast<T>(wide);
}

// An enumeration is written by name if it has a `names_of`, and else as its number.
template <class T>
requires std::is_enum_v<T>
void transfer(JsonFields& json, T& field) {
  if constexpr (requires { names_of(field); }) {
    auto number = static_cast<std::size_t>(field);
    transfer(json, number, names_of(field));
    if (json.is_reading()) field = static_cast<T>(number);
  } else {
    auto number = static_cast<std::underlying_type_t<T>>(field);
    transfer(json, number);
    if (json.is_reading()) field = T{number};
  }
}

// An object whose members a function lists, such as a lambda.
void transfer(JsonFields& json, std::invocable<JsonFields&> auto& members) {
  if (!json.is_reading()) return json.out().object([&] { members(json); });
  if (json.expect(Json::Kind::object)) members(json);
}

template <class T>
requires requires(JsonFields& json, T& field) { describe(json, field); }
void transfer(JsonFields& json, T& field) {
  auto members = [&](JsonFields& object) { describe(object, field); };
  transfer(json, members);
}

template <class T>
void transfer(JsonFields& json, std::optional<T>& field) {
  if (json.is_reading()) field.emplace();
  field ? transfer(json, *field) : json.out().value(nullptr);
}

template <class A, class B>
void transfer(JsonFields& json, std::pair<A, B>& field) {
  json.row(const_cast<std::remove_const_t<A>&>(field.first), field.second);  // a map's key is only ever written
}

// `Item` is what is read for each element of an array, and `add` takes it.
template <class Item>
void transfer_items(JsonFields& json, const auto& items, auto add) {
  if (!json.is_reading()) {
    return json.out().array(
        items, [&](const auto& item) { transfer(json, const_cast<std::remove_cvref_t<decltype(item)>&>(item)); });
  }
  const std::size_t size = json.expect(Json::Kind::array) ? json.in().size() : 0;
  for (std::size_t index = 0; index < size; ++index) {
    Item item{};
    json.read_item(index, item);
    add(std::move(item));
  }
}

template <class T>
void transfer(JsonFields& json, std::vector<T>& field) {
  transfer_items<T>(json, field, [&](T&& item) { field.push_back(std::move(item)); });
}

template <class T>
void transfer(JsonFields& json, std::set<T>& field) {
  transfer_items<T>(json, field, [&](T&& item) { field.insert(std::move(item)); });
}

template <class Key, class T>
void transfer(JsonFields& json, std::map<Key, T>& field) {
  transfer_items<std::pair<Key, T>>(json, field, [&](std::pair<Key, T>&& item) { field.insert(std::move(item)); });
}

template <class T, std::size_t Capacity>
void transfer(JsonFields& json, Reservoir<T, Capacity>& field) {
  transfer_items<T>(json, field.items(), [&](const T& item) { field.add(item); });
}

// A description takes its value as changeable, so that it can read too. While writing, it changes nothing.
template <class T>
void write_json(JsonWriter& out, const T& value) {
  JsonFields json{out};
  transfer(json, const_cast<T&>(value));
}

template <class T>
std::string json_text(const T& value, JsonWriter::Style style = JsonWriter::Style::readable) {
  JsonWriter out{style};
  write_json(out, value);
  return out.text() + '\n';
}

// Returns the first fault, or nothing.
std::string read_json(const Json& in, auto&& value) {
  std::string fault;
  JsonFields json{in, fault};
  transfer(json, value);
  return fault;
}

}  // namespace whystall
