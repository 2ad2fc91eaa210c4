// Tracepoints and breakpoints.
#include <fmt/core.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "base/text.hpp"
#include "pmu/events/resolve.hpp"

namespace whystall {
namespace {

bool is_tracepoint_name(std::string_view text) {
  return !text.empty() && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-*?") == std::string_view::npos;
}

u32 access_of(std::string_view letters) {
  u32 access = 0;
  for (const char letter : letters) {
    const std::size_t bit = std::string_view{"rwx"}.find(letter);
    if (bit == std::string_view::npos) return 0;
    access |= 1U << bit;
  }
  return access;
}

}  // namespace

std::string tracepoint_folder(Sources& sources) {
  for (const char* folder : {"/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events"}) {
    if (!sources.platform().files.list(folder).empty()) return folder;
  }
  return "";
}

bool resolve_breakpoint(Sources& sources, Spelling& spelling, ResolvedEvent& event) {
  std::vector<std::string>& suffixes = spelling.suffixes;
  if (spelling.head != "mem" || suffixes.empty()) return false;
  const auto [address_text, length_text] = cut(suffixes[0], '/');
  const u32 access = suffixes.size() > 1 ? access_of(suffixes[1]) : 0;
  const std::optional<u64> address = parse_number(address_text);
  const u64 usual_length = access == HW_BREAKPOINT_X ? sizeof(long) : 4;
  const u64 length = length_text.empty() ? usual_length : parse_number(length_text).value_or(0);
  if (!address || length == 0) event.fail("bad-event", "a breakpoint is mem:ADDRESS[/LENGTH][:rwx]");
  event.kind = ResolvedEvent::Kind::breakpoint;
  event.breakpoint_type = access != 0 ? access : u32{HW_BREAKPOINT_RW};
  event.perf_knows = true;
  event.encodings.push_back({.pmu = &sources.fixed_pmu("breakpoint", PERF_TYPE_BREAKPOINT),
                             .config = Config{0, address.value_or(0), length}});
  suffixes.erase(suffixes.begin(), suffixes.begin() + (access != 0 ? 2 : 1));
  return true;
}

bool resolve_tracepoint(Sources& sources, Spelling& spelling, ResolvedEvent& event) {
  const std::string name = spelling.suffixes.at(0);
  if (!spelling.table.empty() || !is_tracepoint_name(spelling.head) || !is_tracepoint_name(lower(name))) return false;
  const std::string folder = tracepoint_folder(sources);
  const std::optional<u64> id =
      folder.empty()
          ? std::nullopt
          : parse_number(sources.platform().files.value(fmt::format("{}/{}/{}/id", folder, spelling.head, name)));
  if (!id) return false;
  event.kind = ResolvedEvent::Kind::tracepoint;
  event.perf_knows = true;
  event.encodings.push_back(
      {.pmu = &sources.fixed_pmu("tracepoint", PERF_TYPE_TRACEPOINT),
       .config = Config{*id},
       .entry = Entry{
           .name = spelling.head + ':' + name, .description = "A tracepoint in the kernel.", .source = "the kernel"}});
  spelling.suffixes.erase(spelling.suffixes.begin());
  return true;
}

std::vector<std::string> expand_wildcards(Sources& sources, const std::string& spelling) {
  const auto [system, rest] = cut(spelling, ':');
  const auto [name, modifiers] = cut(rest, ':');
  if (spelling.find_first_of("*?") == std::string::npos || !is_tracepoint_name(system) || !is_tracepoint_name(name))
    return {spelling};
  std::vector<std::string> found;
  const SystemFiles& files = sources.platform().files;
  const std::string folder = tracepoint_folder(sources);
  for (const std::string& each : folder.empty() ? std::vector<std::string>{} : files.list(folder)) {
    if (!matches_glob(system, each)) continue;
    for (const std::string& point : files.list(fmt::format("{}/{}", folder, each))) {
      if (matches_glob(name, point) && point != "enable" && point != "filter")
        found.push_back(fmt::format("{}:{}{}{}", each, point, modifiers.empty() ? "" : ":", modifiers));
    }
  }
  return found.empty() ? std::vector{spelling} : found;
}

}  // namespace whystall
