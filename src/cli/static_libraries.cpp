// Takes the place of base/shared_library.cpp in `make static`, which has libpfm4 and Capstone linked in, and can load
// nothing.
#include <perfmon/pfmlib.h>

#include <map>

#include <capstone/capstone.h>
#include "base/shared_library.hpp"

namespace whystall {

Expected<SharedLibrary> SharedLibrary::load(const char* /*name*/, const std::string& package) {
  if (package == "libpfm4" || package == "libcapstone") return SharedLibrary{nullptr};
  return Problem{
      "cannot load " + package, "this static build has no downloads and no NUMA matrix",
      package == "libcurl4" ? "copy a catalog here, and use `whystall catalog import`" : "use the usual build"};
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void* SharedLibrary::address_of(const char* name) const {
  static_cast<void>(handle_);
#define WHYSTALL_ENTRY(function) \
  { #function, reinterpret_cast < void*>(function) }
  const std::map<std::string_view, void*> functions{WHYSTALL_ENTRY(pfm_initialize),
                                                    WHYSTALL_ENTRY(pfm_get_pmu_info),
                                                    WHYSTALL_ENTRY(pfm_get_event_attr_info),
                                                    WHYSTALL_ENTRY(pfm_get_os_event_encoding),
                                                    WHYSTALL_ENTRY(pfm_strerror),
                                                    WHYSTALL_ENTRY(pfm_get_event_next),
                                                    WHYSTALL_ENTRY(pfm_get_event_info),
                                                    WHYSTALL_ENTRY(cs_open),
                                                    WHYSTALL_ENTRY(cs_disasm),
                                                    WHYSTALL_ENTRY(cs_free),
                                                    WHYSTALL_ENTRY(cs_close)};
  return functions.at(name);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
std::string SharedLibrary::file_of(const char* /*name*/) const { return "/proc/self/exe"; }

}  // namespace whystall
