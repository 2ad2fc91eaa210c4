#pragma once

#include <array>
#include <vector>

#include "base/numbers.hpp"

namespace whystall {

// A branch predictor of the kind that current cores have: the longest matching history decides.
// It sees far fewer branches than the real one, so it learns from one mistake what a real one learns from several.
class Predictor {
 public:
  // `entries` in each table; a power of two.
  explicit Predictor(std::size_t entries);

  // Learns that `branch` led to `outcome`, and says whether it had expected another.
  bool mispredicts(u64 branch, u64 outcome);

 private:
  static constexpr std::array<std::size_t, 7> history_lengths{3, 8, 18, 40, 96, 224, 520};

  struct Entry {
    u16 tag = 0;
    u16 outcome = 0;
    u8 confidence = 0;
  };

  struct Branch {
    Entry usual;
    int trust_in_new = 0;  // whether entries that have not yet proved right beat older ones
  };

  static void train(Entry& entry, u16 outcome);

  std::size_t entries_;
  std::vector<Branch> branches_;
  std::vector<Entry> tables_;
  std::array<u64, 1024> prefix_hashes_{};  // of the whole history, at each of the last branches
  std::size_t position_ = 0;
};

}  // namespace whystall
