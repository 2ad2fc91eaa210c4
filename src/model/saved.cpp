#include "model/saved.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "base/gzip.hpp"
#include "model/recording_document.hpp"
#include "model/result_document.hpp"

namespace whystall {

Expected<Saved> parse_saved(std::string content, std::string_view skipped) {
  constexpr const char* again = "copy it again, or measure again";
  Expected<std::string> text = is_gzip(content) ? gunzip(content, saved_size_limit) : std::move(content);
  if (!text) return Problem{"", text.problem().cause, again};
  const Expected<JsonDocument> document = JsonDocument::parse(std::move(*text));
  if (!document && document.problem().error_number == ENODATA)
    return Problem{"", fmt::format("it is truncated ({})", document.problem().cause), again};
  if (!document)
    return Problem{"", "it is neither a recording nor valid JSON: " + document.problem().cause,
                   "such files are written by `whystall run --save FILE` and `--record FILE`"};
  const auto as_saved = [](auto read) { return read ? Expected<Saved>{std::move(*read)} : read.problem(); };
  const Json json = document->root();
  return json["recording"] ? as_saved(recording_in(json)) : as_saved(result_in(json, skipped));
}

}  // namespace whystall
