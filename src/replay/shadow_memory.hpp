#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/registers.hpp"

namespace whystall {

// A write that changed an aligned word of 8 bytes.
struct WordChange {
  std::size_t step = 0;
  u64 address = 0;
  u64 before = 0;
  u64 after = 0;
};

// A private copy of another process's memory, fetched a page at a time. Writes change only the copy.
class ShadowMemory {
 public:
  static constexpr std::size_t page_bytes = 4096;
  static constexpr std::size_t max_pages = 3072;
  static constexpr std::size_t max_changes = 65536;

  // Forgets every page.
  void reset(ReadMemory source);

  // Forgets every page too, and has room for the first few ready in the caches.
  void warm_up();

  // Both fail if the memory is unreadable, or once `max_pages` are in use.
  bool read(u64 address, void* into, std::size_t size);
  bool write(u64 address, const void* from, std::size_t size, std::size_t step);

  // The first `max_changes` since the reset, in order.
  [[nodiscard]] std::span<const WordChange> changes() const { return changes_; }

 private:
  struct Slot {
    u64 number = 0;
    u8* bytes = nullptr;
  };

  u8* page(u64 number);

  ReadMemory source_;
  std::vector<Slot> slots_;  // open addressing
  std::vector<std::unique_ptr<std::array<u8, page_bytes>>> pool_;
  std::size_t used_ = 0;
  std::vector<WordChange> changes_;
};

}  // namespace whystall
