#include "collect/sampling/tracing_policy.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <filesystem>

#include "os/procfs.hpp"
#include "symbols/elf_file.hpp"

namespace whystall {

bool is_privileged(const std::string& program) {
  struct stat status {};
  return ::stat(program.c_str(), &status) == 0 && ((status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
                                                   ::getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

bool TracingPolicy::may_trace(pid_t process) {
  const std::string program = process_file(process, "exe");
  struct stat status {};
  if (::stat(program.c_str(), &status) != 0) return true;  // the kernel will refuse, and say why
  if (verdicts_.size() > 4096) verdicts_.clear();
  const auto [verdict, is_new] = verdicts_.try_emplace({status.st_dev, status.st_ino, status.st_ctime}, true);
  if (!is_new) return verdict->second;
  const Expected<ElfFile> file = ElfFile::open(program);
  const bool sanitized =
      file && file->defines_or_needs({"__asan_init", "__lsan_init", "__tsan_init", "__msan_init", "__hwasan_init"});
  verdict->second = !sanitized && !is_privileged(program);
  std::error_code ignored;
  if (!verdict->second)
    note(std::filesystem::read_symlink(program, ignored), sanitized ? Untraceable::sanitized : Untraceable::privileged);
  return verdict->second;
}

}  // namespace whystall
