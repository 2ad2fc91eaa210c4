#include "base/json_fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

// JSON tools may rewrite 1000 as 1000.0 or 1e3.
template <class T>
void transfer_whole(JsonFields& json, T& field, T least, T most) {
  if (!json.is_reading()) return json.out().value(field);
  if (!json.expect(Json::Kind::number)) return;
  std::optional<T> value = parse_integer<T>(json.in().view());
  const double real = value ? 0 : parse_real(json.in().view()).value_or(0.5);
  if (!value && real == std::floor(real) && real >= static_cast<double>(least) && std::abs(real) < 9e15)
    value = static_cast<T>(real);
  if (!value || *value < least || *value > most) return json.refuse("is not a whole number in range");
  field = *value;
}

}  // namespace

JsonFields JsonFields::inner(const Json& value, std::string_view key, std::size_t index) const {
  JsonFields child{value, *fault_};
  child.parent_ = this;
  child.key_ = key;
  child.index_ = index;
  return child;
}

std::string JsonFields::path() const {
  if (parent_ == nullptr) return "";
  const std::string outer = parent_->path();
  return key_.empty() ? fmt::format("{}[{}]", outer, index_)
                      : fmt::format("{}{}{}", outer, outer.empty() ? "" : ".", shorten(key_, 40));
}

void JsonFields::refuse(std::string_view why) const {
  if (is_reading() && fault_->empty()) *fault_ = fmt::format("{} {}", parent_ != nullptr ? path() : "it", why);
}

bool JsonFields::expect(Json::Kind kind) const {
  constexpr std::array names{"null", "true or false", "a number", "text", "a list", "an object"};
  if (in_.kind() != kind) refuse(fmt::format("is not {}", names.at(static_cast<std::size_t>(kind))));
  return in_.kind() == kind;
}

void transfer(JsonFields& json, bool& field) {
  if (!json.is_reading()) return json.out().value(field);
  if (json.expect(Json::Kind::boolean)) field = json.in().view() == "true";
}

void transfer(JsonFields& json, std::string& field) {
  if (!json.is_reading()) return json.out().value(field);
  if (json.expect(Json::Kind::string)) field = json.in().view();
}

void transfer(JsonFields& json, double& field) {
  if (!json.is_reading()) return json.out().value(field);
  if (!json.expect(Json::Kind::number)) return;
  // Sums and products of numbers below this limit stay finite.
  const double value = parse_real(json.in().view()).value_or(HUGE_VAL);
  if (std::abs(value) > 1e30) return json.refuse("is out of range");
  field = value;
}

void transfer(JsonFields& json, Amount field) {
  transfer(json, field.value);
  if (field.value < 0 || field.value > 1e15) json.refuse("is out of range");
}

void transfer(JsonFields& json, Hex field) {
  if (!json.is_reading()) return json.out().value(hex(field.value));
  const std::optional<u64> value = parse_number(json.in().view());
  if (!value) return json.refuse("is not a whole number in range");
  field.value = *value;
}

void transfer(JsonFields& json, Digits field) {
  if (json.is_reading() || !field.value) return transfer(json, field.value);
  // Without this, a large count would get an exponent.
  const bool is_whole = *field.value == std::floor(*field.value) && std::abs(*field.value) < 9e18;
  is_whole ? json.out().value(std::llround(*field.value)) : json.out().value(Exact{*field.value});
}

void transfer(JsonFields& json, u64& field, u64 most) { transfer_whole<u64>(json, field, 0, most); }

void transfer(JsonFields& json, i64& field, i64 most) { transfer_whole<i64>(json, field, -most - 1, most); }

void transfer(JsonFields& json, std::size_t& field, std::span<const std::string_view> names) {
  if (!json.is_reading()) return json.out().value(names[field]);
  const auto found = std::ranges::find(names, json.in().view());
  if (found == names.end()) return json.refuse("is none of the names that it may be");
  field = static_cast<std::size_t>(found - names.begin());
}

}  // namespace whystall
