// Threads write one cache line, so it moves between their cores: different bytes of it (false sharing), or the same.
#include <fmt/core.h>

#include <bit>

#include "base/text.hpp"
#include "diagnose/mechanisms/mechanisms.hpp"
#include "simulate/caches.hpp"

namespace whystall {
namespace {

// A bit for each byte of its line.
u64 bytes_touched(u64 address, const Instruction& instruction) {
  const u64 size = std::max<u64>(instruction.memory.size, 1);
  return (size >= line_bytes ? ~u64{0} : (u64{1} << size) - 1) << (address % line_bytes);
}

struct OtherWriters {
  u64 bytes = 0;
  std::set<pid_t> threads;
  std::map<CodeAddress, double> sites;
};

OtherWriters writers_of(const Examination& run, u64 line, ThreadId own) {
  OtherWriters found;
  for (const TraceModel& model : run.models) {
    if (model.id.process != own.process || model.id.thread == own.thread) continue;
    const u64* address = run.profile.evidence.traces[model.source].addresses.data();
    for (const Step& step : model.decoded.steps) {
      if (!step.has_address) continue;
      const u64 data = *address++;
      const DecodedSite& site = model.decoded.sites[step.site];
      if (data / line_bytes != line || !site.instruction.memory.writes) continue;
      found.bytes |= bytes_touched(data, site.instruction);
      found.threads.insert(model.id.thread);
      found.sites[site.address] += 1;
    }
  }
  return found;
}

std::string place_text(const Examination& run, CodeAddress address) {
  const Location& location = run.code.locate(run.paths.line_to_edit(address));
  const Frame& frame = location.frame();
  return frame.line > 0 ? fmt::format("{}:{}", file_name(frame.file), frame.line)
                        : fmt::format("{}+{:#x}", file_name(location.module), location.address);
}

}  // namespace

Candidates sharing(const Examination& run, const HotCode& hot) {
  const auto is_shared = [](const Moment& each) { return each.step.shared && each.data != 0; };
  const auto passage = std::ranges::find_if(
      hot.scope.passages, [&](const Passage& each) { return std::ranges::any_of(each.moments, is_shared); });
  if (passage == hot.scope.passages.end()) return {};
  std::map<u64, double> lines;
  for (const Moment& moment : passage->moments) lines[moment.data / line_bytes] += is_shared(moment) ? 1 : 0;
  const u64 line = heaviest(lines);
  const OtherWriters others = writers_of(run, line, run.models[passage->model].id);
  if (others.sites.empty()) return {};
  u64 touched = 0;
  u64 written = 0;
  std::set<CodeAddress> sites;
  for (const Moment& moment : passage->moments) {
    if (moment.data / line_bytes != line) continue;
    touched |= bytes_touched(moment.data, *moment.instruction);
    written |= moment.instruction->memory.writes ? bytes_touched(moment.data, *moment.instruction) : 0;
    sites.insert(moment.address);
  }
  const bool is_true = (touched & others.bytes) != 0;
  const bool is_locked = hot.scope.count([&](const Moment& each) {
    return is_shared(each) && each.instruction->work == Work::locked;
  }) > 0;
  const Cause cause = is_locked ? Cause::sync : Cause::memory;
  Candidate found{
      .mechanism = is_true ? "true-sharing" : "false-sharing",
      .cause = cause,
      .place = run.most_charged(sites, cause),
      .evidence = {{"threads", static_cast<double>(others.threads.size() + 1)},
                   {"offset", static_cast<double>(std::countr_zero(is_true ? touched & others.bytes : touched))},
                   {"other_offset", static_cast<double>(std::countr_zero(others.bytes))}},
      .terms = {{"other", place_text(run, heaviest(others.sites))}, {"cache-line", hex(line)}},
      .explains = "locked-operation memory-chain",
      .seconds = run.charged_s(sites, cause)};
  // A lock, or data that one thread hands to another, cannot be copied for each thread.
  const bool spins = hot.scope.count([](const Moment& each) { return each.instruction->work == Work::spin; }) > 0;
  if (is_true && (spins || is_lock_routine(run.paths.name_at(*found.place)))) found.variant = "lock";
  if (is_true && found.variant.empty() && (written & others.bytes) == 0) found.variant = "reader";
  if (!found.variant.empty()) return {found};
  found.saving = run.trials.run(hot.scope, cause, 0.2, [&](const Passage& each, Altered& altered) {
    for (const Moment& moment : each.moments) {
      if (!sites.contains(moment.address)) continue;
      altered.trace.steps[moment.index].shared = false;
      if (is_true) altered.what_if.remove(Cause::sync, moment.step.site);
    }
  });
  return {found};
}

}  // namespace whystall
