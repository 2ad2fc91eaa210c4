#include "pmu/events/libpfm.hpp"

#include <fmt/core.h>
#include <perfmon/pfmlib.h>

#include <bit>
#include <cstdlib>

#include "base/shared_library.hpp"
#include "pmu/events/terms.hpp"

namespace whystall {
namespace {

// As in pfmlib_perf_event.h, which cannot be included beside the kernel's header.
struct EncodeArgument {
  perf_event_attr* attributes;
  char** spelling;
  std::size_t size;
  int index, cpu, flags, padding;
};

// Sets a variable for a while. The measured program must not inherit it.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_{name} {
    if (const char* old = std::getenv(name)) old_ = old;
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(old_ ? old_->c_str() : nullptr); }

 private:
  void set(const char* value) const { value != nullptr ? ::setenv(name_, value, 1) : ::unsetenv(name_); }

  const char* name_;
  std::optional<std::string> old_;
};

Expected<SharedLibrary> start() {
  Expected<SharedLibrary> library = SharedLibrary::load("libpfm.so.4", "libpfm4");
  if (!library) return library;
  // The environment is its only switch for other CPUs' tables, and against a slow scan of all tracepoints.
  const std::array<ScopedVariable, 5> settings{{{"LIBPFM_ENCODE_INACTIVE", "1"},
                                                {"LIBPFM_DISABLED_PMUS", "perf"},
                                                {"LIBPFM_FORCE_PMU", nullptr},
                                                {"LIBPFM_VERBOSE", nullptr},
                                                {"LIBPFM_DEBUG", nullptr}}};
  if (WHYSTALL_FUNCTION(*library, pfm_initialize)() != PFM_SUCCESS)
    return Problem{"cannot use libpfm4", "it failed to start"};
  return library;
}

const Expected<SharedLibrary>& libpfm() {
  static const Expected<SharedLibrary> library = start();
  return library;
}

std::optional<pfm_pmu_info_t> table_called(std::string_view name) {
  auto* const describe = WHYSTALL_FUNCTION(*libpfm(), pfm_get_pmu_info);
  // The installed library may be newer than its header, whose enumeration has room for this many.
  for (int number = 0; number < static_cast<int>(std::bit_ceil(unsigned{PFM_PMU_MAX})); ++number) {
    pfm_pmu_info_t info{};
    info.size = sizeof info;
    if (describe(static_cast<pfm_pmu_t>(number), &info) == PFM_SUCCESS && same_name(info.name, name)) return info;
  }
  return std::nullopt;
}

// The unit masks, or an empty name for an event that has none, each with its description.
std::vector<std::pair<std::string, std::string>> masks_of(const pfm_event_info_t& event) {
  std::vector<std::pair<std::string, std::string>> masks;
  auto* const describe = WHYSTALL_FUNCTION(*libpfm(), pfm_get_event_attr_info);
  for (int index = 0; index < event.nattrs; ++index) {
    pfm_event_attr_info_t mask{};
    mask.size = sizeof mask;
    if (describe(event.idx, index, PFM_OS_NONE, &mask) == PFM_SUCCESS && mask.type == PFM_ATTR_UMASK)
      masks.emplace_back(mask.name, mask.desc);
  }
  if (masks.empty()) masks.emplace_back("", event.desc);
  return masks;
}

}  // namespace

Expected<perf_event_attr> libpfm_encode(const std::string& spelling) {
  if (!libpfm()) return Problem{"", "libpfm4 is not installed", libpfm().problem().remedy, ENODEV};
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  EncodeArgument argument{&attributes, nullptr, sizeof argument, 0, 0, 0, 0};
  const int status = WHYSTALL_FUNCTION(*libpfm(), pfm_get_os_event_encoding)(
      spelling.c_str(), PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT_EXT, &argument);
  if (status == PFM_SUCCESS) return attributes;
  const std::string_view table = cut(spelling, ':').first;
  if (!table_called(table)) return Problem{"", fmt::format("this build of libpfm4 has no PMU '{}'", table), "", ENODEV};
  return Problem{"", fmt::format("libpfm4 says: {}", WHYSTALL_FUNCTION(*libpfm(), pfm_strerror)(status)), "",
                 status == PFM_ERR_NOTFOUND ? ENOENT : EINVAL};
}

void load_libpfm(Loader& loader, const CoreType& core, const Pmu& usual) {
  if (core.cpu.libpfm.empty()) return;
  // Installing a library changes the loader's cache.
  loader.exists(libpfm() ? libpfm()->file_of("pfm_initialize") : "/etc/ld.so.cache");
  const std::optional<pfm_pmu_info_t> table = libpfm() ? table_called(core.cpu.libpfm) : std::nullopt;
  for (int index = table ? table->first_event : -1; index >= 0;
       index = WHYSTALL_FUNCTION(*libpfm(), pfm_get_event_next)(index)) {
    pfm_event_info_t event{};
    event.size = sizeof event;
    if (WHYSTALL_FUNCTION(*libpfm(), pfm_get_event_info)(index, PFM_OS_NONE, &event) != PFM_SUCCESS) continue;
    for (const auto& [mask, description] : masks_of(event)) {
      const std::string name = event.name + (mask.empty() ? "" : ':' + mask);
      const std::string spelling = fmt::format("{}::{}", core.cpu.libpfm, name);
      if (const Expected<perf_event_attr> code = libpfm_encode(spelling)) {
        loader.entries.push_back({.name = replace_all(name, ":", "."),
                                  .terms = terms_for({code->config, code->config1}, usual),
                                  .description = description,
                                  .source = "libpfm4",
                                  .spelling = spelling});
      }
    }
  }
}

}  // namespace whystall
