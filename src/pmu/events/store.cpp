#include "pmu/events/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cstdio>
#include <filesystem>

#include "base/files.hpp"
#include "base/folders.hpp"

namespace whystall {
namespace {

namespace fs = std::filesystem;

// Where new catalogs are put together. Its name hides it from readers.
class Staging {
 public:
  explicit Staging(const std::string& store) : path_{store + "/.staging"} { clear(); }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() { clear(); }

  [[nodiscard]] std::string folder(CatalogKind kind) const {
    return fmt::format("{}/{}", path_, names_of(kind).folder);
  }

 private:
  void clear() const {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string path_;
};

std::optional<Problem> stage(const std::string& folder, CatalogKind kind, const CatalogFiles& files) {
  for (const auto& [name, content] : files) {
    if (std::optional<Problem> problem = make_folders(folder + name.substr(0, name.rfind('/')))) return problem;
    if (std::optional<Problem> problem = write_file(folder + name, content)) return problem;
  }
  Loader loader;
  check_catalog(loader, {kind, folder});
  if (loader.problems.empty()) return std::nullopt;
  const Problem& first = loader.problems.front();
  return Problem{replace_all(first.what, folder, names_of(kind).folder), first.cause,
                 "nothing was changed; try again, or try another mirror"};
}

std::error_code keep_others(const fs::path& old, const fs::path& staged, CatalogKind kind, const CatalogFiles& files) {
  std::error_code error;
  if (!is_folder(old)) return error;
  for (fs::recursive_directory_iterator at{old, error}, end; !error && at != end; at.increment(error)) {
    const fs::path inside = at->path().lexically_relative(old);
    // All of a CPU's folder in the kernel's catalog is read, so a topic that was renamed must not linger there.
    const std::string folder = fmt::format("/{}/", inside.parent_path().string());
    const auto fresh = files.lower_bound(folder);
    const bool is_replaced = kind == CatalogKind::kernel && fresh != files.end() && fresh->first.starts_with(folder);
    if (!is_file(at->path()) || is_replaced) continue;
    fs::create_directories((staged / inside).parent_path(), error);
    if (!error) fs::copy_file(at->path(), staged / inside, fs::copy_options::skip_existing, error);
    if (error) break;
  }
  return error;
}

int swap_in(const std::string& staged, const std::string& place) {
  if (::renameat2(AT_FDCWD, staged.c_str(), AT_FDCWD, place.c_str(), RENAME_EXCHANGE) == 0) return 0;
  // There is no old one, or the file system cannot exchange two names.
  const std::string aside = staged + ".old";
  const bool moved = ::rename(place.c_str(), aside.c_str()) == 0;
  if (::rename(staged.c_str(), place.c_str()) == 0) return 0;
  const int error = errno;
  if (moved) ::rename(aside.c_str(), place.c_str());
  return error;
}

}  // namespace

Expected<Delivery> collect_catalogs(const std::string& folder) {
  Loader loader;
  Delivery delivery;
  for (const Catalog& catalog : find_catalogs(loader, folder)) {
    for (const std::string& file : check_catalog(loader, catalog)) {
      if (std::optional<std::string> text = loader.read(catalog.path + file))
        delivery[catalog.kind].try_emplace(file, std::move(*text));
    }
  }
  if (!loader.problems.empty())
    return Problem{loader.problems.front().what, loader.problems.front().cause,
                   "nothing was changed; repair or remove that file"};
  if (delivery.empty()) {
    return Problem{fmt::format("cannot import '{}'", folder),
                   is_folder(folder) ? "it holds no catalog" : "there is no such folder",
                   "name a Linux source tree, a checkout of Intel's perfmon or of Arm's data or telemetry files, or a "
                   "folder of these"};
  }
  return delivery;
}

std::optional<Problem> install_catalogs(const std::string& store, const Delivery& delivery) {
  if (store.empty())
    return Problem{"cannot install catalogs", "neither HOME nor XDG_DATA_HOME is set", "set one of them"};
  if (std::optional<Problem> problem = make_folders(store)) return problem;
  const Descriptor lock{::open((store + "/.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
  if (!lock || ::flock(lock.get(), LOCK_EX) != 0) {
    const int error = errno;
    return system_problem(fmt::format("cannot write to '{}'", store), error,
                          "set XDG_DATA_HOME to a folder of your own");
  }
  const Staging staging{store};
  const auto place_of = [&](CatalogKind kind) { return fmt::format("{}/{}", store, names_of(kind).folder); };
  for (const auto& [kind, files] : delivery) {
    if (std::optional<Problem> problem = stage(staging.folder(kind), kind, files)) return problem;
    if (const std::error_code error = keep_others(place_of(kind), staging.folder(kind), kind, files))
      return Problem{fmt::format("cannot copy '{}'", place_of(kind)), error.message(), "nothing was changed"};
  }
  for (const auto& [kind, files] : delivery) {
    if (const int error = swap_in(staging.folder(kind), place_of(kind)))
      return system_problem(fmt::format("cannot replace '{}'", place_of(kind)), error);
  }
  return std::nullopt;
}

}  // namespace whystall
