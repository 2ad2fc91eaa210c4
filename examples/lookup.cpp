// Looks up a few million keys in a hash table that is larger than the caches.
//
//   lookup chained    one heap node for each entry: every lookup waits for two misses in a row
//   lookup flat       the fix: entries in one array, and each key's slot prefetched a little ahead
#include <cstdint>
#include <iostream>
#include <string_view>
#include <vector>

namespace {

using Key = std::uint64_t;

constexpr std::size_t entries = 1 << 20;
constexpr std::size_t slots = 2 * entries;
constexpr std::size_t lookups = 4'000'000;

Key nth_key(std::size_t n) { return n * 40503 % entries + 1; }

std::size_t slot_of(Key key) {
  key *= 0x9E3779B97F4A7C15;
  return static_cast<std::size_t>(key >> 32) % slots;
}

// What the program does with a value once it has it.
Key digest(Key sum, Key value) {
  for (int round = 0; round < 64; ++round) value = (value ^ value >> 29 ^ sum) * 0xD6E8FEB86659FD93;
  return value;
}

class ChainedTable {
 public:
  void insert(Key key, Key value) {
    Node*& head = heads_[slot_of(key)];
    head = &(nodes_[used_++] = {key, value, head});
  }

  [[nodiscard]] Key find(Key key) const {
    const Node* node = heads_[slot_of(key)];
    while (node->key != key) node = node->next;
    return node->value;
  }

  void expect(Key /*key*/) const {}

 private:
  struct alignas(64) Node {
    Key key = 0;
    Key value = 0;
    Node* next = nullptr;
  };

  std::vector<Node*> heads_ = std::vector<Node*>(slots);
  std::vector<Node> nodes_ = std::vector<Node>(entries);
  std::size_t used_ = 0;
};

class FlatTable {
 public:
  void insert(Key key, Key value) { cells_[position(key, 0)] = {key, value}; }
  [[nodiscard]] Key find(Key key) const { return cells_[position(key, key)].value; }
  void expect(Key key) const { __builtin_prefetch(&cells_[slot_of(key)]); }

 private:
  struct Cell {
    Key key = 0;
    Key value = 0;
  };

  [[nodiscard]] std::size_t position(Key key, Key wanted) const {
    std::size_t slot = slot_of(key);
    while (cells_[slot].key != wanted) slot = (slot + 1) % slots;
    return slot;
  }

  std::vector<Cell> cells_ = std::vector<Cell>(slots);
};

template <class Table>
Key run() {
  Table table;
  for (Key key = 1; key <= entries; ++key) {
    table.expect(key + 16);
    table.insert(key, 3 * key);
  }
  Key sum = 0;
  for (std::size_t n = 0; n < lookups; ++n) {
    table.expect(nth_key(n + 8));
    sum = digest(sum, table.find(nth_key(n)));
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc == 2 ? argv[1] : "";
  if (kind != "chained" && kind != "flat") {
    std::cerr << "usage: lookup chained|flat\n";
    return 2;
  }
  std::cout << "checksum " << (kind == "flat" ? run<FlatTable>() : run<ChainedTable>()) << '\n';
}
