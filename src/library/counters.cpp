// The C interface of measure/own_counters.hpp. No exception leaves it.
#include <fmt/core.h>
#include <whystall/whystall.h>

#include <cmath>
#include <mutex>

#include "base/folders.hpp"
#include "base/text.hpp"
#include "pmu/counting/own_counters.hpp"

struct whystall_counters {  // NOLINT(readability-identifier-naming)
  whystall::OwnCounters own;
  std::string notes;
};

namespace whystall {
namespace {

struct OwnedError : whystall_error {
  explicit OwnedError(Problem given) : whystall_error{}, problem{std::move(given)} {
    static_cast<whystall_error&>(*this) = {problem.what.c_str(), problem.cause.c_str(), problem.remedy.c_str(),
                                           problem.error_number};
  }

  Problem problem;
};

Expected<OwnCounters> open_here(const char* events) {
  // libpfm4 is not safe for threads.
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  try {
    SourceFolders folders{{}, data_folder().empty() ? "" : data_folder() + "/catalogs", cache_folder()};
    for (const std::string_view path : split(environment("WHYSTALL_CATALOG"), ':')) {
      if (!path.empty()) folders.catalogs.emplace_back(path);
    }
    Sources sources{platform_of(live_files()), folders};
    return OwnCounters::open(sources, events != nullptr ? events : "");
  } catch (const std::exception& error) {
    return Problem{"cannot open the counters", error.what()};
  }
}

}  // namespace
}  // namespace whystall

whystall_counters* whystall_counters_open(const char* events, whystall_error** error) {
  using namespace whystall;
  Expected<OwnCounters> own = open_here(events);
  if (error != nullptr) *error = own ? nullptr : new (std::nothrow) OwnedError{own.problem()};
  if (!own) return nullptr;
  std::string notes;
  for (const Finding& note : own->notes()) notes += fmt::format("{}: {}\n", note.what, note.cause);
  return new (std::nothrow) whystall_counters{std::move(*own), std::move(notes)};
}

void whystall_error_free(whystall_error* error) { delete static_cast<whystall::OwnedError*>(error); }

void whystall_counters_close(whystall_counters* counters) { delete counters; }

size_t whystall_counters_size(const whystall_counters* counters) {
  return counters != nullptr ? counters->own.size() : 0;
}

const char* whystall_counters_name(const whystall_counters* counters, size_t number) {
  return number < whystall_counters_size(counters) ? counters->own.name(number).c_str() : nullptr;
}

const char* whystall_counters_notes(const whystall_counters* counters) {
  return counters != nullptr ? counters->notes.c_str() : "";
}

whystall_value whystall_counters_read(const whystall_counters* counters, size_t number) {
  if (number >= whystall_counters_size(counters)) return {std::nan(""), 0, 0};
  const whystall::OwnCounters::Value value = counters->own.read(number);
  return {value.count.value_or(std::nan("")), value.coverage, value.is_direct ? 1 : 0};
}
