#include "base/json_writer.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace whystall {
namespace {

TEST(JsonWriter, NestsEscapesAndWritesAbsenceAsNull) {
  JsonWriter json;
  json.object([&] {
    json.member("text", std::string{"a\"\\\n\xFFü"});
    json.member("absent", std::optional<int>{});
    json.key("numbers");
    json.array(std::vector{0.5, 1e21, std::nan("")}, [&](double number) { json.value(number); });
    json.key("empty");
    json.object([] {});
    json.member("flag", true);
  });
  EXPECT_EQ(json.text(), R"({
  "text": "a\"\\\n�ü",
  "absent": null,
  "numbers": [
    0.5,
    1e+21,
    null
  ],
  "empty": {},
  "flag": true
})");
}

}  // namespace
}  // namespace whystall
