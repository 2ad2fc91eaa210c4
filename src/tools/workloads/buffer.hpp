#pragma once

#include <memory>

#include "base/numbers.hpp"
#include "base/problem.hpp"

namespace whystall {

// Fresh memory, which belongs to whichever NUMA node first touches it.
class Buffer {
 public:
  enum class Pages : u8 { huge, small };

  // Huge pages are only asked for.
  static Expected<Buffer> make(std::size_t size, Pages pages);

  [[nodiscard]] std::span<u8> bytes() const { return bytes_; }
  // Whether most of it got them, once it has been touched.
  [[nodiscard]] bool has_huge_pages() const;

 private:
  Buffer(std::shared_ptr<void> mapping, std::span<u8> bytes) : mapping_{std::move(mapping)}, bytes_{bytes} {}

  std::shared_ptr<void> mapping_;
  std::span<u8> bytes_;
};

}  // namespace whystall
