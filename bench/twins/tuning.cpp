// Pairs that the estimator was developed against.
#include <pthread.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <thread>
#include <utility>

#include "pairs.hpp"

namespace twins {
namespace {

// Applies `pass` to block after block of a large buffer, or to the same blocks of a small one.
template <class Pass>
Job over_blocks(bool hard, std::size_t block_bytes, Pass pass) {
  return [data = std::vector<u8>(hard ? 128 << 20 : 2 * block_bytes, 1), at = std::size_t{0}, block_bytes,
          pass]() mutable {
    const std::size_t half = data.size() / 2;
    u64 sum = 0;
    for (std::size_t done = 0; done < 2 << 20; done += block_bytes, at = (at + block_bytes) % half)
      sum += pass(&data[at], &data[half + at], block_bytes);
    return sum;
  };
}

Job copy_blocks(bool hard) {
  return over_blocks(hard, 8192, [](u8* to, const u8* from, std::size_t size) {
    return *static_cast<u8*>(std::memcpy(to, from, size));
  });
}

Job fill_blocks(bool hard) {
  return over_blocks(hard, 8192, [](u8* to, const u8* /*from*/, std::size_t size) {
    return *static_cast<u8*>(std::memset(to, 1, size));
  });
}

Job search_blocks(bool hard) {
  return over_blocks(hard, 8192, [](u8* in, const u8* /*other*/, std::size_t size) {
    return std::memchr(in, 0, size) == nullptr ? 0U : 1U;
  });
}

Job checksum_blocks(bool hard) {
  return over_blocks(hard, 8192, [](u8* in, const u8* /*other*/, std::size_t size) { return crc32_z(0, in, size); });
}

Job sum_words(bool hard) {
  return over_blocks(hard, 8192, [](u8* in, const u8* /*other*/, std::size_t size) {
    u64 sum = 0;
    for (u64 word = 0, at = 0; at < size; at += sizeof word, sum += word) {
      std::memcpy(&word, in + at, sizeof word);
      opaque(word);
    }
    return sum;
  });
}

Job walk_columns(bool hard) {
  constexpr std::size_t side = 3000;
  return [cells = std::vector<u32>(side * side, 1), line = std::size_t{0}, hard]() mutable {
    const std::size_t stride = hard ? side : 1;
    u64 sum = 0;
    for (int pass = 0; pass < 100; ++pass, line = (line + 17) % side) {
      for (std::size_t i = 0; i < side; ++i) {
        sum += cells[(hard ? line : 0) + i * stride];
        opaque(sum);
      }
    }
    return sum;
  };
}

template <class Touch>
Job at_random(bool hard, std::size_t words, Touch touch) {
  return [table = std::vector<u64>(hard ? words : 1024, 1), state = u64{1}, touch]() mutable {
    const u64 mask = table.size() - 1;
    u64 x = state;
    u64 sum = 0;
    for (int i = 0; i < 50'000; ++i) sum += touch(table[next_random(x) & mask]);
    state = x;
    return sum;
  };
}

Job count_at_random(bool hard) {
  return at_random(hard, 1 << 23, [](u64& cell) { return ++cell; });
}
Job store_at_random(bool hard) {
  return at_random(hard, 1 << 23, [](u64& cell) { return cell = 5; });
}
Job load_and_work(bool hard) {
  return at_random(hard, 1 << 24, [](u64& cell) { return churn(cell, 40); });
}
Job load_from_l2(bool hard) {
  return at_random(hard, 1 << 15, [](u64& cell) { return cell; });
}
Job load_from_l3(bool hard) {
  return at_random(hard, 1 << 19, [](u64& cell) { return churn(cell, 4); });
}

Job prefetch_and_work(bool hard) {
  return [table = std::vector<u64>(hard ? 1 << 24 : 1024, 1), state = u64{1}]() mutable {
    const u64 mask = table.size() - 1;
    std::array<u64, 16> ahead{};
    u64 x = state;
    u64 sum = 0;
    for (std::size_t i = 0; i < 20'000; ++i) {
      sum += churn(table[ahead[i % 16]], 40);
      ahead[i % 16] = next_random(x) & mask;
      __builtin_prefetch(&table[ahead[i % 16]]);
    }
    state = x;
    return sum;
  };
}

Job tree_lookups(bool hard) {
  auto tree = std::make_shared<std::map<u32, u32>>();
  constexpr u32 count = 1 << 18;
  for (const u32 key : shuffled_indices(count)) (*tree)[key] = key;
  return [tree, keys = noise_or_pattern<u32>(hard, 1 << 18, 16, count), at = std::size_t{0}]() mutable {
    u64 sum = 0;
    for (int i = 0; i < 4000; ++i, at = (at + 1) % keys.size()) sum += tree->find(keys[at])->second;
    return sum;
  };
}

Job libc_sort(bool hard) {
  return [input = noise_or_pattern<int>(hard, 1 << 16, 64, 1 << 30), work = std::vector<int>(64),
          at = std::size_t{0}]() mutable {
    for (int pass = 0; pass < 200; ++pass, at = (at + 64) % input.size()) {
      std::copy_n(&input[at], 64, work.begin());
      std::qsort(work.data(), 64, sizeof(int), [](const void* a, const void* b) {
        return *static_cast<const int*>(a) - *static_cast<const int*>(b);
      });
    }
    return static_cast<u64>(work[5]);
  };
}

Job short_loops(bool hard) {
  return [lengths = noise_or_pattern<u8>(hard, 1 << 17, 8, 12)] {
    u64 sum = 0;
    for (const u8 length : lengths) {
      for (u64 i = 0; i < length; ++i) opaque(sum += i);
    }
    return sum;
  };
}

Job interpret(bool hard) {
  return [program = [hard] {
    std::vector<u8> codes = noise<u8>(1 << 17, 6);
    if (!hard) std::ranges::sort(codes);
    return codes;
  }()] {
    u64 a = 1;
    u64 b = 2;
    for (const u8 code : program) {
      switch (code) {
        case 0: opaque(a += b); break;
        case 1: opaque(b ^= a); break;
        case 2: opaque(a = churn(a, 2)); break;
        case 3: opaque(b += 77); break;
        case 4: opaque(a >>= 1); break;
        case 5: opaque(b = churn(b, 1)); break;
        default: break;
      }
    }
    return a + b;
  };
}

Job branch_and_work(bool hard) {
  return [values = noise_or_pattern<float>(hard, 1 << 16, 16, 1000)] {
    u64 x = 1;
    for (const float value : values) {
      if (value > 500) opaque(x += 3);
      x = churn(x, 3);
    }
    return x;
  };
}

Job print_numbers(bool hard) {
  return [numbers = noise_or_pattern<u32>(hard, 1 << 14, 8)] {
    std::array<char, 32> text{};
    u64 length = 0;
    for (const u32 number : numbers)
      length += static_cast<u64>(std::snprintf(text.data(), text.size(), "%u", number >> (number % 29)));
    return length;
  };
}

Job copy_odd_sizes(bool hard) {
  return [sizes = noise_or_pattern<u8>(hard, 1 << 16, 16, 140), buffer = std::vector<u8>(1024)]() mutable {
    for (const u8 size : sizes) std::memmove(buffer.data(), &buffer[512], size);
    return u64{buffer[0]};
  };
}

#if defined(__x86_64__)
template <int Blocks>
[[gnu::noinline]] u64 straight_code(u64 x) {
  u64 y = 1;
  u64 z = 2;
  asm volatile(".rept %c3; add $0x1234567,%0; xor $0x7654321,%1; add $0x1111111,%2; .endr"
               : "+r"(x), "+r"(y), "+r"(z)
               : "i"(Blocks));
  return x + y + z;
}

template <int Blocks>
Job long_code(bool hard) {
  return [hard] {
    u64 x = 1;
    for (int done = 0; done < 1 << 19; done += hard ? Blocks : 256)
      x = hard ? straight_code<Blocks>(x) : straight_code<256>(x);
    return x;
  };
}

template <int Blocks>
[[gnu::noinline]] u64 hopping_code(u64 x) {
  asm volatile(".rept %c1; imul %0,%0; add $7,%0; xor $9,%0; jmp 1f; .skip 173,0xcc; 1:\n.endr"
               : "+r"(x)
               : "i"(Blocks));
  return x;
}

Job scattered_code(bool hard) {
  return [hard] {
    u64 x = 1;
    for (int done = 0; done < 1 << 18; done += hard ? 2048 : 64) x = hard ? hopping_code<2048>(x) : hopping_code<64>(x);
    return x;
  };
}
#endif

Job root_chain(bool hard) {
  return [hard] {
    double x = 2;
    for (int i = 0; hard && i < 100'000; ++i) x = std::sqrt(x * 1.5 + 3);
    for (int i = 0; !hard && i < 100'000; ++i) x = x * 0.5 + 3;
    return static_cast<u64>(x);
  };
}

Job remainders(bool hard) {
  return [hard, values = noise<u64>(2048)] {
    u64 modulus = 1024;
    opaque(modulus);
    u64 sum = 0;
    for (int pass = 0; pass < 50; ++pass) {
      for (const u64 value : hard ? std::span{values} : std::span<const u64>{}) opaque(sum += (value << 20) % modulus);
      for (const u64 value : hard ? std::span<const u64>{} : std::span{values})
        opaque(sum += (value << 20) & (modulus - 1));
    }
    return sum;
  };
}

Job take_lock(bool hard) {
  return [hard, flag = std::make_shared<std::atomic<int>>()] {
    u64 x = 1;
    for (int i = 0; i < 100'000; ++i) {
      if (hard) {
        flag->exchange(1, std::memory_order_acquire);
      } else {
        flag->store(1, std::memory_order_relaxed);
      }
      opaque(x = churn(x + static_cast<u64>(flag->load(std::memory_order_relaxed)), 1));
      flag->store(0, std::memory_order_release);
    }
    return x;
  };
}

Job store_in_order(bool hard) {
  return [hard, flag = std::make_shared<std::atomic<u64>>()] {
    u64 x = 1;
    for (int i = 0; i < 100'000; ++i) {
      flag->store(x = churn(x, 1), std::memory_order_relaxed);
      if (hard) std::atomic_thread_fence(std::memory_order_seq_cst);
    }
    return x;
  };
}

[[gnu::noinline]] u64 use_copy(std::shared_ptr<u64> pointer, u64 x) {
  return churn(x + *std::exchange(pointer, nullptr), 2);
}
[[gnu::noinline]] u64 use_reference(const std::shared_ptr<u64>& pointer, u64 x) { return churn(x + *pointer, 2); }

Job shared_pointers(bool hard) {
  std::thread{[] {}}.join();  // reference counts are atomic only once there has been a second thread
  return [hard, pointer = std::make_shared<u64>(3)] {
    u64 sum = 0;
    for (u64 i = 0; i < 100'000; ++i) sum += hard ? use_copy(pointer, i) : use_reference(pointer, i);
    return sum;
  };
}

Job spin_lock(bool hard) {
  return [hard] {
    pthread_spinlock_t lock{};
    pthread_spin_init(&lock, 0);
    u64 x = 1;
    for (int i = 0; i < 100'000; ++i) {
      if (hard) pthread_spin_lock(&lock);
      opaque(x += 3);
      pthread_spin_unlock(&lock);
    }
    return x;
  };
}

}  // namespace

std::vector<Pair> pairs() {
  return {
    {"memcpy", "memory", copy_blocks}, {"memset", "memory", fill_blocks}, {"memchr", "memory", search_blocks},
        {"crc32", "memory", checksum_blocks}, {"sum", "memory", sum_words}, {"columns", "memory", walk_columns},
        {"histogram", "memory", count_at_random}, {"scatter", "memory", store_at_random},
        {"load-and-work", "memory", load_and_work}, {"load-l2", "memory", load_from_l2},
        {"load-l3", "memory", load_from_l3}, {"prefetched", "memory", prefetch_and_work},
        {"std-map", "memory", tree_lookups, "branch"}, {"qsort", "branch", libc_sort},
        {"short-loops", "branch", short_loops}, {"interpreter", "branch", interpret},
        {"branch-and-work", "branch", branch_and_work}, {"snprintf", "branch", print_numbers},
        {"memmove-sizes", "branch", copy_odd_sizes},
#if defined(__x86_64__)
        {"code-in-l2", "fetch", long_code<8192>}, {"code-in-l3", "fetch", long_code<131072>},
        {"scattered-code", "fetch", scattered_code},
#endif
        {"sqrt", "arithmetic", root_chain}, {"remainders", "arithmetic", remainders}, {"lock", "sync", take_lock},
        {"fence", "sync", store_in_order}, {"shared-ptr", "sync", shared_pointers}, {
      "spin-lock", "sync", spin_lock
    }
  };
}

}  // namespace twins
