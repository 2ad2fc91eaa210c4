#include "collect/sampling/maps.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <filesystem>
#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "model/code.hpp"
#include "os/procfs.hpp"

namespace whystall {

namespace {

struct MapsEntry {
  Mapping mapping;
  std::string_view rights;
  std::string_view device;
};

std::vector<MapsEntry> entries_in(std::string_view text, pid_t process) {
  std::vector<MapsEntry> entries;
  for (const std::string_view line : lines(text)) {
    const std::vector<std::string_view> fields = words(line);
    if (fields.size() < 5) continue;
    const std::vector<std::string_view> range = split(fields[0], '-');
    const std::optional<u64> start = parse_integer(range.front(), 16);
    const std::optional<u64> end = parse_integer(range.back(), 16);
    const std::optional<u64> offset = parse_integer(fields[2], 16);
    if (!start || !end || !offset || *start >= *end) continue;
    // The path may hold spaces.
    const std::string_view path =
        fields.size() > 5 ? line.substr(static_cast<std::size_t>(fields[5].data() - line.data())) : "";
    entries.push_back({{process, *start, *end, *offset, parse_integer(fields[4]).value_or(0), std::string{path}},
                       fields[1],
                       fields[3]});
  }
  return entries;
}

// A library that is closed may be replaced at once by another at the same address.
bool is_still_mapped(const Mapping& mapping, pid_t thread) {
  std::error_code error;
  const std::filesystem::path file = std::filesystem::read_symlink(
      process_file(thread, fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.end)), error);
  return mapping.inode == 0 || (error ? error != std::errc::no_such_file_or_directory : file == mapping.path);
}

}  // namespace

std::vector<Mapping> parse_maps(std::string_view text, pid_t process) {
  std::vector<Mapping> mappings;
  for (MapsEntry& entry : entries_in(text, process)) {
    if (contains(entry.rights, "x")) mappings.push_back(std::move(entry.mapping));
  }
  return mappings;
}

DataMappings parse_data_maps(std::string_view text, pid_t process) {
  DataMappings mappings;
  for (const auto& [mapping, rights, device] : entries_in(text, process)) {
    // The file is read in pieces, between which mappings may move.
    if (!rights.starts_with('r') || (!mappings.empty() && mapping.start < mappings.back().end)) continue;
    u64 file = mapping.inode;
    for (const char c : device) file = scramble(file) + static_cast<u8>(c);
    mappings.push_back({process, mapping.start, mapping.end, shorten(mapping.path, longest_recorded_name),
                        rights.ends_with('s') ? file | 1 : 0, mapping.offset});
  }
  return mappings;
}

// The files of a process are empty once its first thread has ended, so those of the sampled thread are read.
void MapFollower::refresh(ThreadId id, u64 image, u64 ip, std::vector<Event>& events) {
  const pid_t process = id.process;
  const double now = now_s();
  if (processes_.size() > 256)
    std::erase_if(processes_, [&](const auto& entry) { return entry.second.stale_at_s < now; });
  Known& known = processes_[process];
  const auto holder = std::ranges::find_if(
      known.mappings, [&](const Mapping& mapping) { return ip >= mapping.start && ip < mapping.end; });
  if (image == known.image && now < known.stale_at_s &&
      (ip == 0 || (holder != known.mappings.end() && is_still_mapped(*holder, id.thread))))
    return;
  std::vector<Mapping> mappings = parse_maps(read_or_empty(process_file(id.thread, "maps")), process);
  if (mappings.empty()) return;  // it has just exited, so what we knew still holds
  if (image != known.image) events.emplace_back(Renamed{{process, process}, "", true});
  events.insert(events.end(), mappings.begin(), mappings.end());
  // Other mappings may change too, so they are read again soon, as far as that is cheap.
  known = {image, now + std::max(0.1, 200 * (now_s() - now)), std::move(mappings)};
}

}  // namespace whystall
