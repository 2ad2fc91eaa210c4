#include "tools/workloads/buffer.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"

namespace whystall {

Expected<Buffer> Buffer::make(std::size_t size, Pages pages) {
  // With pages of 64 KiB, a huge one has 512 MiB.
  const std::size_t huge =
      parse_integer<std::size_t>(trim(read_or_empty("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size"))).value_or(0);
  const std::size_t alignment = std::max<std::size_t>(huge <= size ? huge : 0, 2 * mib);
  std::size_t room = size + alignment;
  void* start = ::mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return system_problem("cannot get " + format_bytes(static_cast<double>(size)), errno);
  std::shared_ptr<void> mapping{start, [room](void* whole) { ::munmap(whole, room); }};
  std::align(alignment, size, start, room);
  ::madvise(start, size, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return Buffer{std::move(mapping), {static_cast<u8*>(start), size}};
}

bool Buffer::has_huge_pages() const {
  const std::string maps = read_or_empty("/proc/self/smaps");
  const std::size_t at = maps.find(fmt::format("\n{:08x}-", reinterpret_cast<std::uintptr_t>(bytes_.data())));
  const std::string_view huge =
      at == std::string::npos ? "" : field(std::string_view{maps}.substr(at, 2 * kib), "AnonHugePages").value_or("");
  return parse_integer(cut(huge, ' ').first).value_or(0) * kib >= bytes_.size() / 4 * 3;
}

}  // namespace whystall
