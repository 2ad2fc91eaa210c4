#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/problem.hpp"

namespace whystall {

// The names in a folder, sorted, without hidden ones. Empty if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);
bool is_folder(const std::string& path);
bool is_file(const std::string& path);
[[nodiscard]] std::optional<Problem> make_folders(const std::string& path);
// Changes whenever the file, or the folder's list of names, does. Empty if there is no such thing.
std::string stamp_of(const std::string& path);

// Empty if the variable is not set.
std::string_view environment(const char* name);
// Ours, under XDG_CACHE_HOME and XDG_DATA_HOME. Empty if there is no home.
std::string cache_folder();
std::string data_folder();

}  // namespace whystall
