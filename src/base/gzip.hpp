// The gzip format, through zlib.
#pragma once

#include <string>
#include <string_view>

#include "base/problem.hpp"

namespace whystall {

// By its first bytes. A file that is cut after the first one counts too.
inline bool is_gzip(std::string_view content) { return content == "\x1F" || content.starts_with("\x1F\x8B"); }

std::string gzip(std::string_view content);

// It fails if the data is cut short, fails its checksum, or holds more than `limit` bytes.
Expected<std::string> gunzip(std::string_view compressed, std::size_t limit);

}  // namespace whystall
