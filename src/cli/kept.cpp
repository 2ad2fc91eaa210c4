#include "cli/kept.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/folders.hpp"
#include "model/checkup_json.hpp"

namespace whystall {
namespace {

// A home may be shared by many machines. Empty if there is none.
std::string path_of(const Platform& platform, std::string_view kind) {
  const Machine& machine = platform.machine;
  const std::string key = fmt::format("{} {} {} {} {}", platform.cores.front().cpu.id.text, machine.cpu.name,
                                      machine.caches.l3_bytes, machine.is_guest,
                                      kind == "grades" ? platform.files.value("/proc/sys/kernel/osrelease")
                                                       : std::to_string(machine.online_cpus.size()));
  u64 hash = 0;
  for (const char c : key) hash = scramble(hash + static_cast<u8>(c));
  const std::string folder = cache_folder();
  return folder.empty() || platform.is_forced ? "" : fmt::format("{}/machines/{}-{:016x}.json", folder, kind, hash);
}

void write(const std::string& path, const std::string& text, std::vector<Finding>& findings) {
  std::optional<Problem> problem = path.empty() ? Problem{"", "neither XDG_CACHE_HOME nor HOME is set"}
                                                : make_folders(path.substr(0, path.rfind('/')));
  if (!problem) problem = write_file(path, text);
  if (problem)
    findings.push_back({"not-kept", "later reports cannot cite these figures",
                        problem->what + (problem->what.empty() ? "" : ": ") + problem->cause, ""});
}

}  // namespace

void keep(const Platform& platform, Checkup& checkup) {
  write(path_of(platform, "grades"), checkup_json(checkup), checkup.findings);
}
void keep(const Platform& platform, MemoryProfile& memory) {
  write(path_of(platform, "memory"), memory_json(memory), memory.findings);
}

std::optional<Verification> kept_verification(const Platform& platform) {
  const std::string text = read_or_empty(path_of(platform, "grades"));
  return text.empty() ? std::nullopt : parse_verification(text);
}

std::optional<MemoryProfile> kept_memory(const Platform& platform) {
  const std::string text = read_or_empty(path_of(platform, "memory"));
  return text.empty() ? std::nullopt : parse_memory(text);
}

}  // namespace whystall
