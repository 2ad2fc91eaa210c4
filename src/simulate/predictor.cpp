#include "simulate/predictor.hpp"

#include <algorithm>

namespace whystall {
namespace {

constexpr u64 history_base = 0x2545F4914F6CDD1D;

constexpr u64 power(u64 base, std::size_t exponent) {
  u64 product = 1;
  while (exponent-- > 0) product *= base;
  return product;
}

}  // namespace

Predictor::Predictor(std::size_t entries)
    : entries_{entries}, branches_(4 * entries), tables_(history_lengths.size() * entries) {}

void Predictor::train(Entry& entry, u16 outcome) {
  if (entry.outcome == outcome) {
    entry.confidence = std::min<u8>(entry.confidence + 1, 3);
  } else if (entry.confidence > 0) {
    --entry.confidence;
  } else {
    entry.outcome = outcome;
  }
}

bool Predictor::mispredicts(u64 branch, u64 outcome) {
  static constexpr auto shifts = [] {
    std::array<u64, history_lengths.size()> powers{};
    for (std::size_t i = 0; i < powers.size(); ++i) powers[i] = power(history_base, history_lengths[i]);
    return powers;
  }();
  const u64 identity = scramble(branch);
  const u64 event = scramble(identity ^ outcome);
  const auto actual = static_cast<u16>(event);
  const auto tag_of = [](u64 hash) { return static_cast<u16>(hash >> 48 | 1); };

  Branch& own = branches_[static_cast<std::size_t>(identity) & (branches_.size() - 1)];
  // The real predictor has seen this branch long before we do.
  if (own.usual.tag != tag_of(identity)) own = {{tag_of(identity), actual, 1}};

  std::array<Entry*, history_lengths.size()> slots{};
  std::array<u16, history_lengths.size()> tags{};
  Entry* longest = &own.usual;
  Entry* proven = &own.usual;
  std::size_t first_longer = 0;
  for (std::size_t table = 0; table < slots.size(); ++table) {
    const u64 history = prefix_hashes_[position_] -
                        prefix_hashes_[(position_ - history_lengths[table]) % prefix_hashes_.size()] * shifts[table];
    const u64 hash = (history ^ identity) * history_base;
    slots[table] = &tables_[table * entries_ + (static_cast<std::size_t>(hash >> 28) & (entries_ - 1))];
    tags[table] = tag_of(hash);
    if (slots[table]->tag != tags[table]) continue;
    longest = slots[table];
    first_longer = table + 1;
    if (longest->confidence > 0) proven = longest;
  }

  const bool wrong = (own.trust_in_new >= 0 ? longest : proven)->outcome != actual;
  if (longest->outcome != proven->outcome) {
    own.trust_in_new = std::clamp(own.trust_in_new + (longest->outcome == actual ? 1 : -1), -8, 7);
  }
  if (longest->outcome != actual) {
    for (std::size_t table = first_longer; table < slots.size(); ++table) {
      if (slots[table]->confidence == 0) {
        *slots[table] = {tags[table], actual, 0};
      } else {
        --slots[table]->confidence;
      }
    }
  }
  if (proven != longest) train(*proven, actual);
  if (proven != &own.usual) train(own.usual, actual);
  train(*longest, actual);

  const u64 extended = prefix_hashes_[position_] * history_base + event;
  position_ = (position_ + 1) % prefix_hashes_.size();
  prefix_hashes_[position_] = extended;
  return wrong;
}

}  // namespace whystall
