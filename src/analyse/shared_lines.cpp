#include "analyse/shared_lines.hpp"

#include <unordered_map>

#include "simulate/caches.hpp"

namespace whystall {
namespace {

// A line counts only if a trace keeps coming back to it. One pass over it meets another thread's by mere chance.
constexpr double fewest_accesses = 16;
constexpr std::size_t shortest_stay = 400;    // in steps
constexpr std::size_t most_busy_lines = 256;  // of a trace
constexpr std::size_t nearby_traces = 8;
// Of the shorter of two stretches of CPU time. Threads that take turns on one CPU seem to overlap a little.
constexpr double least_overlap = 0.2;

// Memory that processes share is known by its file.
struct LineKey {
  pid_t process = 0;
  u64 file = 0;
  u64 line = 0;
  auto operator<=>(const LineKey&) const = default;
};

struct BusyLine {
  std::size_t trace = 0;
  u64 line = 0;
  LineUse use{};
  std::map<CodeAddress, LineUse> sites{};

  [[nodiscard]] bool is_written() const { return use.writes >= fewest_accesses / 2; }
};

LineKey key_of(const DataMappings& mappings, pid_t process, u64 line) {
  const DataMapping* mapping = mapping_at(mappings, process, line * line_bytes);
  if (mapping == nullptr || mapping->shared_file == 0) return {process, 0, line};
  return {0, mapping->shared_file, (line * line_bytes - mapping->start + mapping->offset) / line_bytes};
}

bool is_real_access(const DecodedTrace& trace, std::size_t step) {
  return trace.addresses[step] != 0 && trace.instruction_at(step).work != Work::prefetch;
}

std::map<u64, BusyLine> busy_lines_of(const DecodedTrace& trace, std::size_t number) {
  struct Stay {
    std::size_t first = 0;
    double accesses = 0;
  };
  std::unordered_map<u64, Stay> stays;
  std::map<u64, BusyLine> busy;
  for (std::size_t i = 0; i < trace.steps.size() && busy.size() < most_busy_lines; ++i) {
    if (!is_real_access(trace, i)) continue;
    const u64 line = trace.addresses[i] / line_bytes;
    Stay& stay = stays.try_emplace(line, Stay{i}).first->second;
    if (++stay.accesses >= fewest_accesses && i - stay.first >= shortest_stay)
      busy.try_emplace(line, BusyLine{number, line});
  }
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const auto found = is_real_access(trace, i) ? busy.find(trace.addresses[i] / line_bytes) : busy.end();
    if (found == busy.end()) continue;
    const LineUse use = use_by(trace.instruction_at(i).memory, trace.addresses[i]);
    found->second.use.add(use);
    found->second.sites[trace.sites[trace.steps[i].site].address].add(use);
  }
  return busy;
}

// A trace stands for the CPU time that its thread used just before it.
std::set<std::pair<ThreadId, ThreadId>> concurrent_threads(const std::vector<Trace>& traces) {
  std::set<std::pair<ThreadId, ThreadId>> pairs;
  for (const Trace& a : traces) {
    for (const Trace& b : traces) {
      const double overlap_s = std::min(a.time_s, b.time_s) - std::max(a.time_s - a.weight_s, b.time_s - b.weight_s);
      if (a.id != b.id && !a.addresses.empty() && !b.addresses.empty() &&
          overlap_s > least_overlap * std::min(a.weight_s, b.weight_s))
        pairs.insert({a.id, b.id});
    }
  }
  return pairs;
}

void add_rival(std::vector<Rival>& rivals, ThreadId id, const BusyLine& theirs) {
  auto rival = std::ranges::find(rivals, id, &Rival::id);
  if (rival == rivals.end()) rival = rivals.insert(rival, {id, {}});
  for (const auto& [site, use] : theirs.sites) rival->sites[site].add(use);
}

// A rival's writes slow every access, and its reads slow writes.
void mark_steps(const Rivals& rivals, const std::set<u64>& written_by_others, DecodedTrace& trace) {
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const u64 line = trace.addresses[i] / line_bytes;
    trace.steps[i].shared = rivals.contains(line) && is_real_access(trace, i) && trace.steps[i].data == Reach::l1 &&
                            (written_by_others.contains(line) || trace.instruction_at(i).memory.writes);
  }
}

}  // namespace

LineUse use_by(const MemoryOperand& operand, u64 address) {
  const u64 size = std::max<u64>(operand.size, 1);
  const u64 bytes = (size >= line_bytes ? ~u64{0} : (u64{1} << size) - 1) << (address % line_bytes);
  return {operand.reads ? bytes : 0, operand.writes ? bytes : 0, 1, operand.writes ? 1.0 : 0.0};
}

std::vector<Rivals> mark_shared_lines(const Evidence& evidence, std::vector<DecodedTrace>& decoded) {
  const std::vector<Trace>& traces = evidence.traces;
  const std::set<std::pair<ThreadId, ThreadId>> concurrent = concurrent_threads(traces);
  std::map<LineKey, std::vector<BusyLine>> users;
  std::set<ThreadId> threads;
  for (std::size_t trace = 0; trace < traces.size() && !concurrent.empty(); ++trace) {
    threads.insert(traces[trace].id);
    for (auto& [line, busy] : busy_lines_of(decoded[trace], trace))
      users[key_of(evidence.mappings, traces[trace].id.process, line)].push_back(std::move(busy));
  }
  std::vector<Rivals> rivals(traces.size());
  std::vector<std::set<u64>> written_by_others(traces.size());
  for (const auto& [key, all] : users) {
    for (const BusyLine& own : all) {
      for (const BusyLine& other : all) {
        const bool is_near = std::max(own.trace, other.trace) - std::min(own.trace, other.trace) <=
                             std::max(nearby_traces, threads.size());
        if (!is_near || (!own.is_written() && !other.is_written()) ||
            !concurrent.contains({traces[own.trace].id, traces[other.trace].id}))
          continue;
        add_rival(rivals[own.trace][own.line], traces[other.trace].id, other);
        if (other.is_written()) written_by_others[own.trace].insert(own.line);
      }
    }
  }
  for (std::size_t trace = 0; trace < traces.size(); ++trace)
    mark_steps(rivals[trace], written_by_others[trace], decoded[trace]);
  return rivals;
}

}  // namespace whystall
