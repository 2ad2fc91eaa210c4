// Libraries that few commands need are loaded on first use, which keeps the others' start short.
#pragma once

#include <dlfcn.h>

#include <string>

#include "base/problem.hpp"

namespace whystall {

class SharedLibrary {
 public:
  // It stays loaded, since such libraries keep state of their own.
  static Expected<SharedLibrary> load(const char* name, const std::string& package) {
    void* handle = ::dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) return Problem{"cannot load " + package, ::dlerror(), "install the package " + package};
    return SharedLibrary{handle};
  }

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(::dlsym(handle_, name));
  }

  // The file that defines a symbol.
  [[nodiscard]] std::string file_of(const char* name) const {
    Dl_info info{};
    return ::dladdr(::dlsym(handle_, name), &info) != 0 ? info.dli_fname : "";
  }

 private:
  explicit SharedLibrary(void* handle) : handle_{handle} {}

  void* handle_;
};

// A function of the library, with the type that its header declares.
#define WHYSTALL_FUNCTION(library, name) (library).find<decltype(name)>(#name)

}  // namespace whystall
