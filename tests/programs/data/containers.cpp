// Cache misses through C++'s containers. `containers CASE` runs one for 0.8 s.
// A hot line's comment gives the case, then the name, type and field of the access that misses there.
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

// Nothing is in an unnamed namespace, or the compiler would specialise the kernels for their one caller's arguments.

// 96 MiB of 64-byte records, which is more than a last-level cache holds.
constexpr std::size_t records = 3 << 19;
constexpr std::size_t visits = 50'000;

volatile std::uint64_t result;

template <class Work>
[[noreturn]] void repeat(Work work) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(800);
  for (std::uint64_t seed = 0; std::chrono::steady_clock::now() < end; seed += visits) result = work(seed);
  std::_Exit(0);  // Freeing the data would be measured too.
}

// Arithmetic, so that choosing a record reads no memory.
inline std::size_t scatter(std::uint64_t key, std::size_t count) {
  key *= 0x9E3779B97F4A7C15U;
  key = (key ^ key >> 32U) * 0x9E3779B97F4A7C15U;
  return (key >> 32U) * count >> 32U;
}

struct Cell {
  std::uint64_t kind = 1, heat = 2;
  std::array<char, 48> rest{};
};

struct Grid {
  std::uint64_t generation = 0;
  std::vector<Cell> cells;

  std::uint64_t probe(std::uint64_t seed) const;
};

[[gnu::noinline]] std::uint64_t Grid::probe(std::uint64_t seed) const {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < visits; ++i) {
    const std::size_t at = scatter(seed + i, cells.size());
    sum += cells[at].heat;  // names vector: this->cells Cell heat
  }
  return sum;
}

void run_vector() {
  const Grid grid{0, std::vector<Cell>(records)};
  repeat([&](std::uint64_t seed) { return grid.probe(seed); });
}

[[gnu::noinline]] double sample_rows(const std::vector<std::vector<double>>& rows, std::size_t width,
                                     std::uint64_t seed) {
  double sum = 0;
  for (std::size_t i = 0; i < visits; ++i) {
    const std::size_t row = i % 128;
    const std::size_t column = scatter(seed + i, width);
    sum += rows[row][column];  // names nested: rows[] double -
  }
  return sum;
}

// The rows are few, so that their headers stay in the cache.
void run_nested() {
  constexpr std::size_t width = 100'000;
  const std::vector<std::vector<double>> rows(128, std::vector<double>(width, 1));
  repeat([&](std::uint64_t seed) { return static_cast<std::uint64_t>(sample_rows(rows, width, seed)); });
}

struct Widget {
  std::uint64_t id = 1, area = 2;
  std::array<char, 136> rest{};
};

[[gnu::noinline]] std::uint64_t total_area(const std::vector<std::unique_ptr<Widget>>& widgets, std::size_t first) {
  std::uint64_t sum = 0;
  for (std::size_t i = first; i < first + visits; ++i) {
    sum += widgets[i]->area;  // names unique: widgets[] Widget area
  }
  return sum;
}

void run_unique() {
  std::vector<std::unique_ptr<Widget>> widgets(14 * visits);
  for (auto& widget : widgets) widget = std::make_unique<Widget>();
  for (std::size_t i = 1; i < widgets.size(); ++i) std::swap(widgets[i], widgets[scatter(i, i)]);
  repeat([&](std::uint64_t seed) { return total_area(widgets, seed % widgets.size()); });
}

struct Slot {
  std::uint64_t tag = 1, hits = 2;
  std::array<char, 48> rest{};
};

[[gnu::noinline]] std::uint64_t count_hits(const std::unique_ptr<Slot[]>& slots, std::uint64_t seed) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < visits; ++i) {
    const std::size_t at = scatter(seed + i, records);
    sum += slots[at].hits;  // names array: slots Slot hits
  }
  return sum;
}

void run_array() {
  const auto slots = std::make_unique<Slot[]>(records);
  repeat([&](std::uint64_t seed) { return count_hits(slots, seed); });
}

struct Order {
  std::uint64_t customer = 1, cents = 2;
  std::array<char, 304> address{};
};

[[gnu::noinline]] std::uint64_t turnover(const std::vector<Order>& orders) {
  std::uint64_t sum = 0;
  for (const Order& order : orders) {
    sum += order.cents;  // names range-for: orders Order cents
  }
  return sum;
}

void run_range_for() {
  std::vector<Order> orders(400'000);
  repeat([&](std::uint64_t seed) {
    orders.front().cents = seed;  // Or the sum could be taken out of the loop.
    return turnover(orders);
  });
}

// Two bases, so that the field's offset in its class differs from that in the record.
struct Named {
  std::array<char, 24> name{};
};
struct Living {
  std::uint64_t age = 1, health = 2;
};
struct Monster : Named, Living {
  std::array<char, 24> loot{};
};

[[gnu::noinline]] std::uint64_t total_health(const std::vector<Monster>& monsters, std::uint64_t seed) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < visits; ++i) {
    const std::size_t at = scatter(seed + i, records);
    sum += monsters[at].health;  // names derived: monsters Monster health
  }
  return sum;
}

void run_derived() {
  const std::vector<Monster> monsters(records);
  repeat([&](std::uint64_t seed) { return total_health(monsters, seed); });
}

struct Price {
  std::uint64_t cents = 1;
  std::array<char, 168> terms{};
};
using Prices = std::map<std::uint64_t, Price>;

[[gnu::noinline]] std::uint64_t look_up(const Prices& prices, std::size_t count, std::uint64_t seed) {
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t article = scatter(seed + i, prices.size());
    found += prices.count(article);  // names map: prices _Rb_tree_node_base -
  }
  return found;
}

void run_map() {
  Prices prices;
  for (std::uint64_t article = 0; article < 500'000; ++article) prices.emplace_hint(prices.end(), article, Price{});
  repeat([&](std::uint64_t seed) { return look_up(prices, 5000, seed); });
}

int main(int argc, char** argv) {
  const std::string name = argc == 2 ? argv[1] : "";
  if (name == "vector") run_vector();
  if (name == "nested") run_nested();
  if (name == "unique") run_unique();
  if (name == "array") run_array();
  if (name == "range-for") run_range_for();
  if (name == "derived") run_derived();
  if (name == "map") run_map();
  std::fprintf(stderr, "usage: %s CASE\n", argv[0]);
  return 2;
}
