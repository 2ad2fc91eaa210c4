// What a result says of the program's data. docs/result-format.md describes each field.
#pragma once

#include <optional>
#include <vector>

#include "model/cause.hpp"
#include "model/frame.hpp"

namespace whystall {

// What a fix would save, of the run's CPU time.
struct Gain {
  double percent = 0;
  double low = 0;
  double high = 0;
  double seconds = 0;
};

// A structure, as some code uses it. What is not known is empty.
struct DataUse {
  std::string name{};
  std::string type{};  // of the record, or of the array's elements
  std::vector<std::string> fields{};
  std::optional<u64> bytes{};            // its footprint
  std::optional<double> used_percent{};  // of each cache line that is fetched
  std::optional<Level> level{};          // that serves its misses
  bool is_shared = false;                // threads compete for it
  std::optional<u64> record_bytes{};
  std::vector<u64> offsets{};  // that are used in each record
  std::string mapping{};
};

struct PlacedField {
  std::string name;
  std::string type;
  u64 offset = 0;
  u64 bytes = 0;
  bool is_hot = false;
  double seconds = 0;  // of stalls
};

// How a record should be laid out instead.
struct NewLayout {
  std::string change;  // split, reorder or pad
  u64 bytes = 0;       // after a split, of the hot part
  std::vector<PlacedField> fields{};
};

// One line of one thread, among those that compete for a cache line or a lock.
struct SharingSide {
  std::vector<int> threads{};
  Frame frame{};
  std::string module{};
  u64 address = 0;  // as the module's symbols count
  std::string name{};
  std::vector<std::string> fields{};
  std::optional<u64> offset{};  // in the cache line
  std::string action{};         // reads, writes or waits
  std::optional<double> seconds{};
};

// An instruction that waits for a structure.
struct DataAccess {
  std::string name;
  std::vector<std::string> fields;
  std::vector<Frame> frames;  // the innermost first
  Frame frame;                // the one that is shown
  std::string module;
  u64 address = 0;
  double seconds = 0;
  double memory_s = 0;  // without the time of locked operations
};

struct DataRow {
  DataUse use;
  double seconds = 0;
  double percent = 0;                  // of the CPU time
  std::vector<DataAccess> accesses{};  // the largest first
  std::vector<PlacedField> layout{};
  std::optional<NewLayout> proposal{};
  std::optional<Gain> gain{};  // of the proposal
};

}  // namespace whystall
