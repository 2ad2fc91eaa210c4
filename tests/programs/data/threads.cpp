// Lines that two threads or processes share, and two cases that only seem to. `threads CASE` runs one for 0.8 s.
// A hot line's comment gives the case, then the name, type and field of the access that misses there.
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

// Nothing is in an unnamed namespace, or the compiler would specialise the kernels for their one caller's arguments.

constexpr std::size_t batch = 20'000;

// On one CPU the two would take turns, and no line would move. Where only one is allowed, both stay on it.
void move_to_cpu(int rank) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &cpus) && rank-- != 0) CPU_CLR(cpu, &cpus);
  if (CPU_COUNT(&cpus) == 1) sched_setaffinity(0, sizeof cpus, &cpus);
}

template <class Work>
void repeat(int rank, Work work, int duration_ms = 800) {
  move_to_cpu(rank);
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(duration_ms);
  while (std::chrono::steady_clock::now() < end) work();
}

template <class First, class Second>
void together(First first, Second second) {
  std::thread other([&] { repeat(1, second); });
  repeat(0, first);
  other.join();
}

// In each case with a lock, what it guards is on another line, so that a miss on the lock's line is the lock's.
struct Account {
  alignas(128) std::int64_t balance = 0;
  alignas(128) std::mutex guard;
};

[[gnu::noinline]] void deposit(Account& account) {
  for (std::size_t i = 0; i < batch; ++i) {
    const std::lock_guard<std::mutex> lock(account.guard);  // names mutex: account Account guard
    account.balance += 2;
  }
}

[[gnu::noinline]] void withdraw(Account& account) {
  for (std::size_t i = 0; i < batch; ++i) {
    const std::lock_guard<std::mutex> lock(account.guard);  // names mutex: account Account guard
    account.balance -= 1;
  }
}

void run_mutex() {
  Account account;
  together([&] { deposit(account); }, [&] { withdraw(account); });
}

struct Queue {
  alignas(128) std::uint64_t length = 0;
  alignas(128) std::atomic<bool> busy{false};
};

[[gnu::noinline]] void enqueue(Queue& queue) {
  for (std::size_t i = 0; i < batch; ++i) {
    while (queue.busy.exchange(true, std::memory_order_acquire)) continue;  // names spin: queue Queue busy
    ++queue.length;
    queue.busy.store(false, std::memory_order_release);
  }
}

void run_spin() {
  Queue queue;
  together([&] { enqueue(queue); }, [&] { enqueue(queue); });
}

struct Journal {
  alignas(128) std::uint64_t entries = 0;
  alignas(128) pthread_spinlock_t lock{};
};

[[gnu::noinline]] void append(Journal& journal) {
  for (std::size_t i = 0; i < batch; ++i) {
    pthread_spin_lock(&journal.lock);  // names pthread-spin: journal Journal lock
    ++journal.entries;
    pthread_spin_unlock(&journal.lock);
  }
}

void run_pthread_spin() {
  Journal journal;
  pthread_spin_init(&journal.lock, PTHREAD_PROCESS_PRIVATE);
  together([&] { append(journal); }, [&] { append(journal); });
}

struct Route {
  std::uint64_t prefix = 1, cost = 2;
  std::array<char, 48> rest{};
};

// Both threads keep reading the few lines of `tolls`. Only the routes miss, and for their number alone.
[[gnu::noinline]] std::uint64_t total_cost(const std::vector<Route>& routes, const std::vector<std::uint64_t>& tolls,
                                           std::uint64_t key) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < batch; ++i) {
    key = key * 6364136223846793005U + 1442695040888963407U;
    sum += tolls[key >> 60U];
    sum += routes[(key >> 32U) * routes.size() >> 32U].cost;  // names read-only: routes Route cost
  }
  return sum;
}

void run_read_only() {
  const std::vector<Route> routes(3 << 19);
  const std::vector<std::uint64_t> tolls(16, 1);
  const auto reader = [&](std::uint64_t key) {
    return [&routes, &tolls, key]() mutable {
      const volatile std::uint64_t cost = total_cost(routes, tolls, key);
      key += cost;
    };
  };
  together(reader(1), reader(2));
}

struct Progress {
  std::atomic<std::uint64_t> steps{0};
};

[[gnu::noinline]] void advance(Progress& progress) {
  for (std::size_t i = 0; i < batch; ++i) {
    progress.steps.fetch_add(1, std::memory_order_relaxed);  // names in-turn: progress Progress steps
  }
}

// Both threads write the same bytes, but never at the same time.
void run_in_turn() {
  Progress progress;
  const auto work = [&] { advance(progress); };
  for (int rank = 0; rank < 2; ++rank) std::thread([&] { repeat(rank, work, 400); }).join();
}

struct Scoreboard {
  std::atomic<std::uint64_t> accepted, served;
};

[[gnu::noinline]] void accept_requests(Scoreboard* board) {
  for (std::size_t i = 0; i < batch; ++i) {
    board->accepted.fetch_add(1, std::memory_order_relaxed);  // names processes: board Scoreboard accepted
  }
}

[[gnu::noinline]] void serve_requests(Scoreboard* board) {
  for (std::size_t i = 0; i < batch; ++i) {
    board->served.fetch_add(1, std::memory_order_relaxed);  // names processes: board Scoreboard served
  }
}

// One instruction serves both fields.
[[gnu::noinline]] void count_requests(Scoreboard* board, bool is_served) {
  std::atomic<std::uint64_t>& count = is_served ? board->served : board->accepted;
  for (std::size_t i = 0; i < batch; ++i) {
    count.fetch_add(1, std::memory_order_relaxed);  // names either: board Scoreboard accepted|served
  }
}

void run_either() {
  Scoreboard board{};
  together([&] { count_requests(&board, false); }, [&] { count_requests(&board, true); });
}

void run_processes() {
  void* memory = mmap(nullptr, sizeof(Scoreboard), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) std::abort();
  auto* board = new (memory) Scoreboard{};
  const pid_t child = fork();
  if (child < 0) std::abort();
  if (child == 0) {
    repeat(1, [&] { serve_requests(board); });
    std::_Exit(0);
  }
  repeat(0, [&] { accept_requests(board); });
  waitpid(child, nullptr, 0);
}

// A sum may be one of the values for all that the compiler knows, so each iteration loads and stores it. Alone, its
// stores would be merged in the store buffer and cost little.
[[gnu::noinline]] void add_up(double* sums, std::size_t rank, double* values, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = 1 - values[i];
    sums[rank] += values[i];  // names sums: sums double -
  }
}

void run_sums() {
  alignas(128) std::array<double, 16> sums{};
  const auto adder = [&](std::size_t rank) {
    return [&sums, rank, values = std::vector<double>(batch, 1)]() mutable {
      add_up(sums.data(), rank, values.data(), values.size());
    };
  };
  together(adder(0), adder(1));
}

struct Case {
  const char* name;
  void (*run)();
};

constexpr Case cases[] = {
    {"mutex", run_mutex},         {"spin", run_spin},       {"pthread-spin", run_pthread_spin},
    {"read-only", run_read_only}, {"in-turn", run_in_turn}, {"processes", run_processes},
    {"sums", run_sums},           {"either", run_either},
};

int main(int argc, char** argv) {
  for (const Case& each : cases) {
    if (argc != 2 || std::string(each.name) != argv[1]) continue;
    each.run();
    return 0;
  }
  std::fprintf(stderr, "usage: %s CASE\n", argv[0]);
  return 2;
}
