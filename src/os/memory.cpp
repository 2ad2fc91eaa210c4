#include "os/memory.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <memory>
#include <unordered_map>
#include "base/files.hpp"
#include "os/procfs.hpp"

namespace whystall {
namespace {

class ResidentMemory {
 public:
  explicit ResidentMemory(pid_t thread)
      : thread_{thread}, page_map_{open_for_reading(process_file(thread, "pagemap"))} {}

  std::size_t read(u64 address, std::span<u8> into) {
    std::size_t size = 0;
    while (size < into.size() && is_resident((address + size) / page_bytes_))
      size += static_cast<std::size_t>(page_bytes_ - (address + size) % page_bytes_);
    return size == 0 ? 0 : copy(address, into.first(std::min(size, into.size())));
  }

 private:
  static constexpr u64 pages_at_once = 32;

  bool is_resident(u64 page) {
    if (!page_map_) return page_map_.problem().error_number == ENOENT;  // a kernel that is built without the file
    const auto [known, is_new] = resident_.try_emplace(page / pages_at_once);
    if (is_new) {
      std::array<u64, pages_at_once> entries{};
      if (::pread(page_map_->get(), entries.data(), sizeof entries, static_cast<off_t>(known->first * sizeof entries)) <
          0)
        return false;
      for (std::size_t i = 0; i < entries.size(); ++i) known->second |= entries.at(i) >> 63 << i;
    }
    return (known->second >> page % pages_at_once & 1) != 0;
  }

  [[nodiscard]] std::size_t copy(u64 address, std::span<u8> into) const {
    const iovec local{into.data(), into.size()};
    const iovec remote{reinterpret_cast<void*>(address), into.size()};
    const ssize_t count = ::process_vm_readv(thread_, &local, 1, &remote, 1, 0);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EPERM && errno != ENOSYS) return 0;
    // Some seccomp filters refuse that call, yet allow ptrace and this file.
    const Expected<Descriptor> file = open_for_reading(process_file(thread_, "mem"));
    return file ? static_cast<std::size_t>(
                      std::max<ssize_t>(::pread(file->get(), into.data(), into.size(), static_cast<off_t>(address)), 0))
                : 0;
  }

  pid_t thread_;
  u64 page_bytes_ = static_cast<u64>(::sysconf(_SC_PAGESIZE));
  Expected<Descriptor> page_map_;
  std::unordered_map<u64, u64> resident_;  // a bit for each page of a group
};

}  // namespace

std::vector<int> nodes_of_pages(pid_t thread, std::span<const u64> addresses) {
  const std::vector<std::uintptr_t> pages{addresses.begin(), addresses.end()};
  std::vector<int> nodes(pages.size());
  // With no nodes to move them to, the call only reports.
  if (::syscall(SYS_move_pages, thread, pages.size(), pages.data(), nullptr, nodes.data(), 0) != 0) nodes.clear();
  return nodes;
}

ReadMemory resident_memory_of(pid_t thread) {
  return [memory = std::make_shared<ResidentMemory>(thread)](u64 address, std::span<u8> into) {
    return memory->read(address, into);
  };
}

}  // namespace whystall
