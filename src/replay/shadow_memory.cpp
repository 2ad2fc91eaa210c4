#include "replay/shadow_memory.hpp"

#include <algorithm>

namespace whystall {
namespace {

constexpr unsigned slot_bits = 13;
static_assert(ShadowMemory::max_pages < 1U << slot_bits, "a search must end at an empty slot");

}  // namespace

void ShadowMemory::reset(ReadMemory source) {
  source_ = std::move(source);
  slots_.assign(1U << slot_bits, {});
  used_ = 0;
}

u8* ShadowMemory::page(u64 number) {
  auto at = static_cast<std::size_t>(number * 0x9E3779B97F4A7C15 >> (64 - slot_bits));
  for (; slots_[at].bytes != nullptr; at = (at + 1) % (1U << slot_bits)) {
    if (slots_[at].number == number) return slots_[at].bytes;
  }
  if (used_ == max_pages) return nullptr;
  if (used_ == pool_.size()) pool_.push_back(std::make_unique<std::array<u8, page_bytes>>());
  if (source_(number * page_bytes, *pool_[used_]) != page_bytes) return nullptr;
  slots_[at] = {number, pool_[used_++]->data()};
  return slots_[at].bytes;
}

bool ShadowMemory::copy(u64 address, u8* into, const u8* from, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    u8* bytes = page((address + done) / page_bytes);
    if (bytes == nullptr) return false;
    const auto offset = static_cast<std::size_t>((address + done) % page_bytes);
    const std::size_t count = std::min(size - done, page_bytes - offset);
    if (into != nullptr) std::copy_n(bytes + offset, count, into + done);
    if (from != nullptr) std::copy_n(from + done, count, bytes + offset);
    done += count;
  }
  return true;
}

}  // namespace whystall
