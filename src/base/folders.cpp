#include "base/folders.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace whystall {
namespace {

mode_t kind_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

std::string own_folder(const char* variable, std::string_view under_home) {
  if (const std::string_view given = environment(variable); given.starts_with('/'))
    return fmt::format("{}/whystall", given);
  const std::string_view home = environment("HOME");
  return home.empty() ? "" : fmt::format("{}/{}/whystall", home, under_home);
}

}  // namespace

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> folder{::opendir(path.c_str())};
  while (const dirent* item = folder ? ::readdir(folder.get()) : nullptr) {
    if (item->d_name[0] != '.') names.emplace_back(item->d_name);
  }
  std::ranges::sort(names);
  return names;
}

bool is_folder(const std::string& path) { return kind_of(path) == S_IFDIR; }
bool is_file(const std::string& path) { return kind_of(path) == S_IFREG; }

std::optional<Problem> make_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string part = path.substr(0, end);
    const int error = ::mkdir(part.c_str(), 0777) == 0 ? 0 : errno;
    if (error != 0 && !is_folder(part)) return system_problem(fmt::format("cannot make the folder '{}'", part), error);
  }
  return std::nullopt;
}

std::string stamp_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return "";
  // Unlike the time of modification, the time of change cannot be set back.
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string cache_folder() { return own_folder("XDG_CACHE_HOME", ".cache"); }
std::string data_folder() { return own_folder("XDG_DATA_HOME", ".local/share"); }

}  // namespace whystall
