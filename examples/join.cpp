// The probe of a hash join: each row of a large relation looks up its partner in a table that no cache can hold.
//
//   join [DISTANCE]    prefetch the bucket of the row so far ahead; 0 prefetches nothing. The default is $AHEAD, or 0
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <vector>
#include <whystall/region.hpp>

namespace {

using Key = std::uint32_t;

constexpr unsigned table_bits = 24;
constexpr std::size_t build_rows = 1 << 20;
constexpr std::size_t probe_rows = 4'000'000;

struct Bucket {
  Key key = 0;
  std::uint32_t price = 0;
};

using Table = std::vector<Bucket>;

std::size_t bucket_of(Key key) { return key * 0x9E3779B1U >> (32 - table_bits); }

// What the query does with each joined row.
std::uint64_t aggregate(std::uint64_t sum, std::uint64_t price) {
  for (int round = 0; round < 16; ++round) price = (price ^ price >> 29 ^ sum) * 0xD6E8FEB86659FD93;
  return price;
}

[[gnu::noinline]] Table build() {
  const whystall::Region region{"build"};
  Table table(std::size_t{1} << table_bits);
  for (Key key = 1; key <= build_rows; ++key) {
    std::size_t at = bucket_of(key);
    while (table[at].key != 0) at = (at + 1) % table.size();
    table[at] = {key, 3 * key};
  }
  return table;
}

[[gnu::noinline]] std::uint64_t probe(const Table& table, const std::vector<Key>& keys, std::size_t distance) {
  const whystall::Region region{"probe"};
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (distance > 0 && row + distance < keys.size()) __builtin_prefetch(&table[bucket_of(keys[row + distance])]);
    std::size_t at = bucket_of(keys[row]);
    while (table[at].key != keys[row]) at = (at + 1) % table.size();
    sum = aggregate(sum, table[at].price);
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  char* end = nullptr;
  const char* given = argc == 2 ? argv[1] : std::getenv("AHEAD");
  const std::size_t distance = given != nullptr ? std::strtoul(given, &end, 10) : 0;
  if (argc > 2 || (given != nullptr && (*end != '\0' || distance > probe_rows))) {
    std::cerr << "usage: join [DISTANCE]\n";
    return 2;
  }
  std::vector<Key> keys(probe_rows);
  std::uint64_t state = 1;
  for (Key& key : keys) key = static_cast<Key>((state = state * 0xD1342543DE82EF95 + 7) >> 44) + 1;
  std::cout << "checksum " << probe(build(), keys, distance) << '\n';
}
