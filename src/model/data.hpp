// What a recording keeps of the program's data: names, layouts and places, but none of its contents.
#pragma once

#include <map>

#include "model/sample.hpp"

namespace whystall {

struct DataField {
  std::string name;
  std::string type;
  u64 offset = 0;
  u64 bytes = 0;
  u64 alignment = 1;
  bool operator==(const DataField&) const = default;
};

struct DataLayout {
  std::string name;
  u64 bytes = 0;                    // 0 if unknown
  std::vector<DataField> fields{};  // by offset; a scalar or a library's class has none
  bool operator==(const DataLayout&) const = default;
};

// What one instruction touches.
struct DataName {
  std::string variable;       // such as `table->buckets[]`; empty if only the type is known
  std::optional<u32> type{};  // of the record or the array's elements, among the `types`
  std::vector<std::string> fields{};
  std::optional<u64> offset{};  // in the record
  std::string field_type{};
  u64 bytes = 0;  // of the global variable that it is in, or 0
};

// Memory that traced code touched.
struct DataMapping {
  pid_t process = 0;
  u64 start = 0;
  u64 end = 0;
  std::string path{};
  u64 shared_file = 0;  // the same in every process that shares it; 0 if it is private
  u64 offset = 0;
};

// Sorted by process and start, and disjoint.
using DataMappings = std::vector<DataMapping>;

// Null if there is none.
const DataMapping* mapping_at(const DataMappings& mappings, pid_t process, u64 address);

// From a thread on one NUMA node to a page on another, or on the same.
struct NodeRoute {
  int thread = 0;
  int memory = 0;
  auto operator<=>(const NodeRoute&) const = default;
};

struct ProgramData {
  std::vector<DataLayout> types;
  std::map<CodeAddress, DataName> accesses;
  std::map<CodeAddress, DataName> arguments;  // the first of a call that leads to a wait, such as a lock
  // Both are empty on a machine with one node.
  std::map<CodeAddress, std::map<NodeRoute, u64>> routes;  // of a few of each instruction's misses
  std::map<NodeRoute, u64> distances;                      // as the firmware gives them: 10 within a node
};

}  // namespace whystall
