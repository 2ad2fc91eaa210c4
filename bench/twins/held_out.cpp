// Pairs that the estimator is never tuned on. They measure how it does on code that it has not met.
#include <zlib.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <list>
#include <memory>
#include <queue>
#include <string>
#include <unordered_set>
#include <utility>

#include "pairs.hpp"

namespace twins {
namespace {

Job sum_list(bool hard) {
  auto list = std::make_shared<std::list<u32>>();
  for (const u32 value : shuffled_indices(hard ? 1 << 18 : 256)) list->push_back(value);
  list->sort();  // relinks the nodes, so that neighbours lie far apart
  return [list, at = list->begin()]() mutable {
    u64 sum = 0;
    for (int i = 0; i < 50'000; ++i) {
      sum = churn(sum + *at, 6);
      if (++at == list->end()) at = list->begin();
    }
    return sum;
  };
}

Job sparse_product(bool hard) {
  return [x = std::vector<double>(1 << 22, 1.0), columns = noise<u32>(1 << 18, hard ? 1 << 22 : 1024)] {
    double sum = 0;
    for (const u32 column : columns) sum += 1.5 * x[column];
    return static_cast<u64>(sum);
  };
}

Job compare_records(bool hard) {
  constexpr std::size_t size = 200;
  return [records = std::vector<char>(size * (hard ? 400'000 : 64), 'x'), state = u64{1}]() mutable {
    const u64 count = records.size() / size;
    std::size_t length = size;
    opaque(length);
    u64 equal = 0;
    for (int i = 0; i < 10'000; ++i) {
      const char* first = &records[(next_random(state) * count >> 32) * size];
      equal += std::memcmp(first, &records[(next_random(state) * count >> 32) * size], length) == 0 ? 1U : 0U;
    }
    return equal;
  };
}

Job adler_packets(bool hard) {
  return [pool = std::vector<u8>(hard ? 64 << 20 : 16384, 7), state = u64{1}]() mutable {
    const u64 mask = pool.size() / 256 - 1;
    uLong sum = 1;
    for (int i = 0; i < 5000; ++i) sum = adler32(sum, &pool[(next_random(state) & mask) * 256], 256);
    return u64{sum};
  };
}

Job string_set(bool hard) {
  constexpr std::size_t count = 1 << 18;
  auto names = std::make_shared<std::vector<std::string>>();
  for (std::size_t i = 0; i < count; ++i) names->push_back("customer-number-" + std::to_string(1'000'000 + i));
  auto set = std::make_shared<std::unordered_set<std::string>>(names->begin(), names->end(), 4 * count);
  return [names, set, mask = hard ? count - 1 : 31, state = u64{1}]() mutable {
    u64 found = 0;
    for (int i = 0; i < 5000; ++i) found += set->count((*names)[next_random(state) & mask]);
    return found;
  };
}

Job smooth_grid(bool hard) {
  constexpr std::size_t width = 512;
  return [grid = std::vector<float>(2 * width * (hard ? 16384 : 5), 1.0F), row = std::size_t{0}]() mutable {
    const std::size_t rows = grid.size() / 2 / width;
    for (int pass = 0; pass < 1000; ++pass, row = (row + 1) % (rows - 2)) {
      const float* in = &grid[(row + 1) * width];
      float* __restrict out = &grid[(rows + row) * width];
      for (std::size_t i = 0; i < width; ++i) out[i] = 0.25F * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    }
    return u64{1};
  };
}

Job inflate_messages(bool hard) {
  constexpr std::size_t size = 600;
  std::vector<u8> text = noise_or_pattern<u8>(hard, 256 * size, size, 4);
  std::vector<std::vector<u8>> messages;
  for (std::size_t at = 0; at < text.size(); at += size) {
    uLongf length = 2 * size;
    compress(messages.emplace_back(length).data(), &length, &text[at], size);
    messages.back().resize(length);
  }
  return [messages] {
    std::array<u8, 2 * size> out{};
    for (const std::vector<u8>& message : messages) {
      uLongf length = out.size();
      uncompress(out.data(), &length, message.data(), message.size());
    }
    return u64{out[9]};
  };
}

Job heap_batches(bool hard) {
  return [keys = noise_or_pattern<u32>(hard, 1 << 15, 64)] {
    std::priority_queue<u32> heap;
    u64 sum = 0;
    for (const u32 key : keys) {
      heap.push(key);
      for (const bool full = heap.size() == 64; full && !heap.empty(); heap.pop()) sum += heap.top();
    }
    return sum;
  };
}

struct Shape {
  virtual ~Shape() = default;
  [[nodiscard]] virtual u64 grow(u64 x) const = 0;
};

template <int Rounds>
struct Polygon final : Shape {
  [[nodiscard]] u64 grow(u64 x) const override { return churn(x + Rounds, Rounds); }
};

Job virtual_calls(bool hard) {
  const std::array<std::shared_ptr<Shape>, 3> shapes{std::make_shared<Polygon<1>>(), std::make_shared<Polygon<2>>(),
                                                     std::make_shared<Polygon<3>>()};
  std::vector<u8> kinds = noise<u8>(1 << 17, 3);
  if (!hard) std::ranges::sort(kinds);
  return [shapes, kinds] {
    u64 sum = 0;
    for (const u8 kind : kinds) sum += shapes[kind]->grow(kind);
    return sum;
  };
}

Job parse_numbers(bool hard) {
  std::string text;
  for (const u32 number : noise_or_pattern<u32>(hard, 1 << 15, 32))
    text += std::to_string(number >> (number % 31)) + ' ';
  return [text] {
    u64 sum = 0;
    char* end = nullptr;
    for (const char* at = text.c_str(); at[0] != 0 && at[1] != 0; at = end) sum += std::strtoul(at, &end, 10);
    return sum;
  };
}

Job collatz(bool hard) {
  return [starts = noise_or_pattern<u32>(hard, 2048, 2, 1 << 20)] {
    u64 steps = 0;
    for (const u32 start : starts) {
      u64 n = start + u64{1 << 20};
      for (int i = 0; i < 64; ++i, ++steps) {
        if (n % 2 == 0) {
          opaque(n /= 2);
        } else {
          opaque(n = (3 * n + 1) / 2);
        }
      }
    }
    return steps;
  };
}

template <u64 Number>
[[gnu::noinline, gnu::aligned(512)]] u64 handler(u64 x) {
  return (x ^ Number) + (x >> 3) + 5 * Number;
}

template <u64... Numbers>
auto handlers(std::integer_sequence<u64, Numbers...> /*numbers*/) {
  return std::vector<u64 (*)(u64)>{handler<Numbers>...};
}

Job many_functions(bool hard) {
  return [table = handlers(std::make_integer_sequence<u64, 512>{}), mask = hard ? 511U : 15U] {
    u64 x = 1;
    for (u32 i = 0; i < 100'000; ++i) x = table[i & mask](x);
    return x;
  };
}

Job normalise(bool hard) {
  return [hard, values = noise<double>(1024, 1000), out = std::vector<double>(1024)]() mutable {
    for (int pass = 1; pass <= 200; ++pass) {
      const double scale = pass + 0.5;
      for (std::size_t i = 0; hard && i < 1024; ++i) out[i] = values[i] / scale + 1;
      for (std::size_t i = 0; !hard && i < 1024; ++i) out[i] = values[i] * scale + 1;
      asm volatile("" ::: "memory");
    }
    return static_cast<u64>(out[3]);
  };
}

Job modular_power(bool hard) {
  return [hard] {
    u64 modulus = 1 << 30;
    opaque(modulus);
    u64 x = 3;
    for (int i = 0; hard && i < 100'000; ++i) x = (x * x + 1) % modulus;
    for (int i = 0; !hard && i < 100'000; ++i) x = (x * x + 1) & (modulus - 1);
    return x;
  };
}

Job running_maximum(bool hard) {
  return [hard, best = std::make_shared<std::atomic<u64>>()] {
    u64 x = 1;
    for (int i = 0; i < 100'000; ++i) {
      u64 seen = best->load(std::memory_order_relaxed);
      opaque(x += 3);
      if (hard) {
        best->compare_exchange_strong(seen, std::max(seen, x));
      } else {
        best->store(std::max(seen, x), std::memory_order_relaxed);
      }
    }
    return x;
  };
}

Job shared_histogram(bool hard) {
  return [hard, bytes = noise<u8>(1 << 14), counts = std::vector<u32>(256)]() mutable {
    for (const u8 byte : hard ? std::span{bytes} : std::span<u8>{})
      std::atomic_ref{counts[churn(byte, 2) % 256]}.fetch_add(1);
    for (const u8 byte : hard ? std::span<u8>{} : std::span{bytes}) ++counts[churn(byte, 2) % 256];
    return u64{counts[0]};
  };
}

}  // namespace

std::vector<Pair> pairs() {
  return {{"std-list", "memory", sum_list},
          {"sparse-product", "memory", sparse_product},
          {"memcmp", "memory", compare_records},
          {"adler32", "memory", adler_packets},
          {"string-set", "memory", string_set, "branch"},
          {"stencil", "memory", smooth_grid},
          {"inflate", "branch", inflate_messages},
          {"heap", "branch", heap_batches},
          {"virtual-calls", "branch", virtual_calls},
          {"strtoul", "branch", parse_numbers},
          {"collatz", "branch", collatz},
          {"many-functions", "fetch", many_functions},
          {"normalise", "arithmetic", normalise},
          {"modular-power", "arithmetic", modular_power},
          {"running-maximum", "sync", running_maximum},
          {"atomic-histogram", "sync", shared_histogram}};
}

}  // namespace twins
