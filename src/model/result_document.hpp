// The JSON of docs/result-format.md.
#pragma once

#include <functional>

#include "base/json.hpp"
#include "base/json_writer.hpp"
#include "model/result.hpp"

namespace whystall {

constexpr int result_schema = 1;

std::string result_document(const Result& result);

// For a list of counts too large to hold: `write_counts` writes that array instead.
void write_result(JsonWriter& json, const Result& result, const std::function<void()>& write_counts);

// A problem's cause says what is wrong, and where. `skipped` are the keys that the caller has no use for.
Expected<Result> result_in(const Json& json, std::string_view skipped = {});

}  // namespace whystall
