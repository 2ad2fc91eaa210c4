#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/registers.hpp"

namespace whystall {

// A private copy of another process's memory, fetched a page at a time. Writes change only the copy.
class ShadowMemory {
 public:
  static constexpr std::size_t page_bytes = 4096;
  static constexpr std::size_t max_pages = 3072;

  // Forgets every page.
  void reset(ReadMemory source);

  // Both fail if the memory is unreadable, or once `max_pages` are in use.
  bool read(u64 address, void* into, std::size_t size) { return copy(address, static_cast<u8*>(into), nullptr, size); }
  bool write(u64 address, const void* from, std::size_t size) {
    return copy(address, nullptr, static_cast<const u8*>(from), size);
  }

 private:
  struct Slot {
    u64 number = 0;
    u8* bytes = nullptr;
  };

  u8* page(u64 number);
  bool copy(u64 address, u8* into, const u8* from, std::size_t size);

  ReadMemory source_;
  std::vector<Slot> slots_;  // open addressing
  std::vector<std::unique_ptr<std::array<u8, page_bytes>>> pool_;
  std::size_t used_ = 0;
};

}  // namespace whystall
