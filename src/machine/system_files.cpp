#include "machine/system_files.hpp"

#include <fmt/core.h>

#include <map>
#include <memory>
#include <set>

#include "base/files.hpp"
#include "base/folders.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {
namespace {

using FileTexts = std::map<std::string, std::string, std::less<>>;

std::string unescape(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t escape =
        text[at] == '\\' && at + 1 < text.size() ? std::string_view{"nt\\"}.find(text[at + 1]) : std::string_view::npos;
    plain += escape == std::string_view::npos ? text[at] : "\n\t\\"[escape];
    if (escape != std::string_view::npos) ++at;
  }
  return plain;
}

std::vector<std::string> names_under(const FileTexts& contents, const std::string& folder) {
  std::set<std::string> names;
  const std::string prefix = folder + '/';
  for (auto at = contents.lower_bound(prefix); at != contents.end() && at->first.starts_with(prefix); ++at)
    names.emplace(cut(std::string_view{at->first}.substr(prefix.size()), '/').first);
  return {names.begin(), names.end()};
}

}  // namespace

std::string SystemFiles::value(const std::string& path) const { return std::string{trim(read(path))}; }

SystemFiles live_files() { return {read_or_empty, list_folder, true}; }

Expected<SystemFiles> parse_machine_file(std::string_view text) {
  const auto contents = std::make_shared<FileTexts>();
  int number = 0;
  for (const std::string_view line : lines(text)) {
    ++number;
    if (trim(line).empty() || line.starts_with('#')) continue;
    // Mail and editors turn the tab into spaces. These paths hold none.
    const std::size_t gap = std::min(line.find_first_of("\t "), line.size());
    if (!line.starts_with("/proc/") && !line.starts_with("/sys/") && !(line.starts_with('/') && contains(line, "\t")))
      return Problem{"", fmt::format("line {} is not a path, a tab and that file's content", number)};
    (*contents)[std::string{line.substr(0, gap)}] = unescape(trim(line.substr(gap)));
  }
  if (!contents->contains("/proc/cpuinfo")) return Problem{"", "it has no line for /proc/cpuinfo"};
  return SystemFiles{[contents](const std::string& path) {
                       const auto found = contents->find(path);
                       return found == contents->end() ? std::string{} : found->second;
                     },
                     [contents](const std::string& folder) { return names_under(*contents, folder); }};
}

Expected<SystemFiles> read_machine_file(const std::string& path) {
  const Expected<std::string> text = read_file(path);
  if (!text) return text.problem();
  Expected<SystemFiles> files = parse_machine_file(*text);
  if (!files) return Problem{fmt::format("'{}' is not a machine file", path), files.problem().cause};
  return files;
}

}  // namespace whystall
