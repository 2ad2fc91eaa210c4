#pragma once

#include <functional>
#include <memory>

#include "base/shared_library.hpp"

namespace whystall {

// Downloads through libcurl, which follows the usual proxy variables. It keeps its connections between requests.
class Http {
 public:
  using OnProgress = std::function<void(std::size_t bytes)>;

  // A transfer fails after `timeout_s` without progress.
  static Expected<Http> open(long timeout_s);

  // It tries three times where that could help. If there is no such file, the problem's error number is ENOENT.
  Expected<std::string> get(const std::string& url, std::size_t limit, const OnProgress& on_progress);

 private:
  Http(SharedLibrary library, std::shared_ptr<void> handle) : library_{library}, handle_{std::move(handle)} {}
  Expected<std::string> attempt(const std::string& url, std::size_t limit, const OnProgress& on_progress);

  SharedLibrary library_;
  std::shared_ptr<void> handle_;
};

}  // namespace whystall
