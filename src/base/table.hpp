// The format of the files in data/: records of `key: value` lines, with a blank line between records.
// A line that starts with white space continues a value, and one that starts with # is a comment.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace whystall {

using Record = std::map<std::string, std::string, std::less<>>;

std::vector<Record> parse_records(std::string_view text);
// Empty if the record lacks the key.
std::string_view value_of(const Record& record, std::string_view key);

}  // namespace whystall
