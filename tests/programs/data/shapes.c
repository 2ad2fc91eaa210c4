// Cache misses through the shapes of data that C has. `shapes CASE` runs one for 0.8 s.
// A hot line's comment gives the case, then the name, type and field of the access that misses there.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Kernels are not static, or the compiler would specialise them for their one caller's arguments.
#define KERNEL __attribute__((noinline))

// 96 MiB of 64-byte records, which is more than a last-level cache holds.
enum { RECORDS = 3 << 19, VISITS = 50000 };

static volatile double result;

static double now_s(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// The time counts from the first call, which leaves the set-up out.
static int running(void) {
  static double end_s;
  if (end_s == 0) end_s = now_s() + 0.8;
  return now_s() < end_s;
}

// Pages that were never written would all be the kernel's one page of zeros.
static void* allocate(size_t bytes) {
  void* memory = aligned_alloc(64, (bytes + 63) / 64 * 64);
  if (!memory) abort();
  return memset(memory, 1, bytes);
}

// Arithmetic, so that choosing a record reads no memory.
static inline size_t scatter(uint64_t key, size_t count) {
  key *= 0x9E3779B97F4A7C15U;
  key = (key ^ key >> 32) * 0x9E3779B97F4A7C15U;
  return (size_t)((key >> 32) * count >> 32);
}

struct edge {
  uint64_t from, to;
  double weight;
  char label[40];
};

KERNEL double weigh_edges(const double* a, const uint8_t* idx, const struct edge* b, size_t count, uint64_t seed) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const size_t j = scatter(seed + i, RECORDS);
    sum += a[idx[i]] * b[j].weight;  // names three: b edge weight
  }
  return sum;
}

static void three(void) {
  const size_t count = 4096;
  double* a = allocate(256 * sizeof *a);
  uint8_t* idx = allocate(count);
  const struct edge* b = allocate(RECORDS * sizeof *b);
  for (size_t i = 0; i < 256; ++i) a[i] = 1;
  for (size_t i = 0; i < count; ++i) idx[i] = (uint8_t)scatter(i, 256);
  for (uint64_t seed = 0; running(); seed += count) result = weigh_edges(a, idx, b, count, seed);
}

struct entry {
  uint64_t hash, key;
  char value[48];
};
struct table {
  size_t size;
  struct entry** buckets;
};

KERNEL uint64_t sum_keys(const struct table* table, size_t first, size_t last) {
  uint64_t sum = 0;
  for (size_t i = first; i < last; ++i) {
    sum += table->buckets[i]->key;  // names buckets: table->buckets[] entry key
  }
  return sum;
}

static void buckets(void) {
  struct entry* entries = allocate(RECORDS * sizeof *entries);
  const struct table table = {RECORDS, allocate(RECORDS * sizeof(struct entry*))};
  for (size_t i = 0; i < table.size; ++i) table.buckets[i] = &entries[scatter(i, RECORDS)];
  for (size_t first = 0; running(); first = (first + VISITS) % (RECORDS - VISITS))
    result = (double)sum_keys(&table, first, first + VISITS);
}

struct body {
  double position[3], velocity[3], mass;
  char history[264];
};

KERNEL double total_mass(const struct body* bodies, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    sum += bodies[i].mass;  // names moving: bodies body mass
  }
  return sum;
}

static void moving(void) {
  const size_t count = 400000;
  const struct body* bodies = allocate(count * sizeof *bodies);
  for (size_t turn = 0; running(); ++turn) result = total_mass(bodies, count - turn % 2);
}

struct account {
  uint64_t owner, opened, balance;
  char address[40];
};
struct account accounts[RECORDS];

KERNEL uint64_t audit_accounts(size_t count, uint64_t seed) {
  uint64_t sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const size_t id = scatter(seed + i, RECORDS);
    sum += accounts[id].balance;  // names global: accounts account balance
  }
  return sum;
}

static void global(void) {
  memset(accounts, 1, sizeof accounts);
  for (uint64_t seed = 0; running(); seed += VISITS) result = (double)audit_accounts(VISITS, seed);
}

struct session {
  uint64_t user, expiry;
  char token[48];
};
struct session* sessions;

KERNEL uint64_t sum_expiries(size_t count, uint64_t seed) {
  uint64_t sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const size_t id = scatter(seed + i, RECORDS);
    sum += sessions[id].expiry;  // names global-pointer: sessions session expiry
  }
  return sum;
}

static void global_pointer(void) {
  sessions = allocate(RECORDS * sizeof *sessions);
  for (uint64_t seed = 0; running(); seed += VISITS) result = (double)sum_expiries(VISITS, seed);
}

struct sample {
  uint64_t time, level;
  char note[48];
};
struct series {
  size_t length, capacity;
  struct sample samples[];
};

KERNEL uint64_t sum_levels(const struct series* series, size_t count, uint64_t seed) {
  uint64_t sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const size_t at = scatter(seed + i, series->length);
    sum += series->samples[at].level;  // names flexible: series->samples sample level
  }
  return sum;
}

static void flexible(void) {
  struct series* series = allocate(sizeof *series + RECORDS * sizeof(struct sample));
  series->length = series->capacity = RECORDS;
  for (uint64_t seed = 0; running(); seed += VISITS) result = (double)sum_levels(series, VISITS, seed);
}

struct node {
  uint64_t id;
  const struct node* next;
  char payload[48];
};

// One cycle through all the nodes, if the count has no prime factor above 5 (the Hull-Dobell theorem).
static const struct node* make_ring(size_t count) {
  struct node* nodes = aligned_alloc(64, count * sizeof *nodes);
  if (!nodes) abort();
  for (uint64_t i = 0; i < count; ++i) nodes[i].next = &nodes[(i * (60 * 20011 + 1) + 7919) % count];
  return nodes;
}

KERNEL const struct node* skip(const struct node* node, size_t steps) {
  for (size_t i = 0; i < steps; ++i) {
    node = node->next;  // names list: node node next
  }
  return node;
}

// `previous` comes to hold each node too, but only after its miss.
KERNEL const struct node* before(const struct node* head, uint64_t id) {
  const struct node* previous = NULL;
  for (const struct node* cursor = head; cursor; cursor = cursor->next) {
    if (cursor->id == id) break;  // names trailing: cursor node id
    previous = cursor;
  }
  return previous;
}

static void list(void) {
  const struct node* node = make_ring(RECORDS);
  while (running()) node = skip(node, VISITS);
  result = node == node->next;
}

static void trailing(void) {
  struct node* nodes = allocate(RECORDS * sizeof *nodes);
  for (uint64_t i = 0; i < RECORDS; ++i)
    nodes[i] = (struct node){i, &nodes[(i * (60 * 20011 + 1) + 7919) % RECORDS], ""};
  for (uint64_t turn = 0; running(); ++turn) result = before(nodes, scatter(turn, RECORDS)) == nodes;
}

// The small ring takes most of the steps and fits in the second-level cache. Only the large one goes to memory.
KERNEL void walk_rings(const struct node** cursors, size_t rounds) {
  const struct node* small = cursors[0];
  const struct node* large = cursors[1];
  for (size_t round = 0; round < rounds; ++round) {
    for (int step = 0; step < 3000; ++step) {
      small = small->next;  // names rings: small node next
    }
    for (int step = 0; step < 100; ++step) {
      large = large->next;  // names rings: large node next
    }
  }
  cursors[0] = small;
  cursors[1] = large;
}

static void rings(void) {
  const struct node* cursors[] = {make_ring((320 << 10) / sizeof(struct node)),
                                  make_ring((150 << 20) / sizeof(struct node))};
  while (running()) walk_rings(cursors, 100);
}

// Now and then one store covers both `from` and `to`.
KERNEL uint64_t clear_some(struct edge* edges, uint64_t seed) {
  uint64_t sum = 0;
  for (uint64_t i = 0; i < VISITS; ++i) {
    struct edge* edge = &edges[scatter(seed + i, RECORDS)];
    sum += edge->from;
    if (i % 32 == 0) edge->from = edge->to = 0;
  }
  return sum;
}

static void cleared(void) {
  struct edge* edges = allocate(RECORDS * sizeof *edges);
  for (uint64_t seed = 0; running(); seed += VISITS) result = (double)clear_some(edges, seed);
}

static const struct {
  const char* name;
  void (*run)(void);
} cases[] = {
    {"three", three},
    {"buckets", buckets},
    {"moving", moving},
    {"global", global},
    {"global-pointer", global_pointer},
    {"flexible", flexible},
    {"list", list},
    {"trailing", trailing},
    {"rings", rings},
    {"cleared", cleared},
};

int main(int argc, char** argv) {
  for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(argv[1], cases[i].name) != 0) continue;
    cases[i].run();
    return 0;
  }
  fprintf(stderr, "usage: %s CASE\n", argv[0]);
  return 2;
}
