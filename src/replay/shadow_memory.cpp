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
  changes_.clear();
  changes_.reserve(max_changes);
}

void ShadowMemory::warm_up() {
  constexpr std::size_t warmed_pages = 96;
  reset({});
  changes_.resize(max_changes / 16);
  changes_.clear();
  while (pool_.size() < warmed_pages) pool_.push_back(std::make_unique<std::array<u8, page_bytes>>());
  for (const auto& bytes : std::span{pool_}.first(warmed_pages)) bytes->fill(0);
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

bool ShadowMemory::read(u64 address, void* into, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const u8* bytes = page((address + done) / page_bytes);
    if (bytes == nullptr) return false;
    const auto offset = static_cast<std::size_t>((address + done) % page_bytes);
    const std::size_t count = std::min(size - done, page_bytes - offset);
    std::copy_n(bytes + offset, count, static_cast<u8*>(into) + done);
    done += count;
  }
  return true;
}

bool ShadowMemory::write(u64 address, const void* from, std::size_t size, std::size_t step) {
  for (std::size_t done = 0; done < size;) {
    const u64 at = address + done;
    u8* bytes = page(at / page_bytes);
    if (bytes == nullptr) return false;
    const auto offset = static_cast<std::size_t>(at % sizeof(u64));
    const std::size_t count = std::min(size - done, sizeof(u64) - offset);
    u8* word = bytes + at % page_bytes - offset;
    const auto before = load<u64>(word);
    std::copy_n(static_cast<const u8*>(from) + done, count, word + offset);
    if (load<u64>(word) != before && changes_.size() < max_changes)
      changes_.push_back({step, at - offset, before, load<u64>(word)});
    done += count;
  }
  return true;
}

}  // namespace whystall
