// The parts of a result document that are about data.
#include <fmt/core.h>

#include "base/strings.hpp"
#include "model/result_fields.hpp"

namespace whystall {
namespace {

constexpr std::size_t most_placed_fields = 1000;
constexpr u64 largest_placed_bytes = u64{1} << 57;

void fields_member(JsonFields& json, std::string_view key, std::vector<PlacedField>& fields) {
  if (json.is_reading() && json.in()[key].size() > most_placed_fields)
    return json.refuse(fmt::format("has more than {} fields", most_placed_fields));
  json(key, fields);
}

}  // namespace

void describe(JsonFields& json, DataUse& use) {
  json.or_null("name", use.name);
  json.or_null("type", use.type);
  json("fields", use.fields);
  json("bytes", use.bytes);
  json("used_percent", use.used_percent);
  known_name(json, "level", use.level);
  json("shared", use.is_shared);
  json("record_bytes", use.record_bytes);
  json("offsets", use.offsets);
  json.or_null("mapping", use.mapping);
}

void describe(JsonFields& json, PlacedField& field) {
  json("name", field.name);
  json.or_null("type", field.type);
  json("offset", field.offset);
  json("bytes", field.bytes);
  if (std::max(field.offset, field.bytes) > largest_placed_bytes) json.refuse("has a field that is out of range");
  json("hot", field.is_hot);
  json("seconds", Amount{field.seconds});
}

void describe(JsonFields& json, NewLayout& layout) {
  json("change", layout.change);
  json("bytes", layout.bytes);
  fields_member(json, "fields", layout.fields);
}

void describe(JsonFields& json, SharingSide& side) {
  json("threads", side.threads);
  describe(json, side.frame);
  json("module", side.module);
  json("address", Hex{side.address});
  json.or_null("name", side.name);
  json("fields", side.fields);
  json("offset", side.offset);
  json("action", side.action);
  json("seconds", side.seconds);
}

static void describe(JsonFields& json, DataAccess& access) {
  json.or_null("name", access.name);
  json("fields", access.fields);
  describe(json, access.frame);
  json("frames", access.frames);
  json("module", access.module);
  json("address", Hex{access.address});
  json("seconds", Amount{access.seconds});
  json("memory_s", Amount{access.memory_s});
}

void describe(JsonFields& json, DataRow& row) {
  describe(json, row.use);
  json("seconds", Amount{row.seconds});
  json("percent", row.percent);
  json("accesses", row.accesses);
  fields_member(json, "layout", row.layout);
  json("proposal", row.proposal);
  json("gain", row.gain);
}

}  // namespace whystall
