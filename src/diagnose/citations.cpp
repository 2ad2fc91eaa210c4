#include "diagnose/citations.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/strings.hpp"

namespace whystall {

std::vector<Finding> grade_findings(const std::vector<CounterGrade>& grades, const std::vector<Count>* used) {
  std::vector<Finding> findings;
  for (const CounterGrade& grade : grades) {
    const auto is_it = [&](const Count& row) {
      return row.role == grade.event && row.value && row.is_hardware &&
             (grade.pmu.empty() || !row.is_per_core_type || contains(row.event, grade.pmu));
    };
    if (used != nullptr && std::ranges::none_of(*used, is_it)) continue;
    const std::string event = grade.pmu.empty() ? grade.event : fmt::format("{}/{}/", grade.pmu, grade.event);
    if (grade.grade == "dead") {
      add_finding(
          findings,
          {"stuck-at-zero",
           "some counters are dead",
           "`whystall doctor --verify` found that they open and run, yet read 0 on work that must make them count",
           "try a newer kernel or firmware; in a guest, ask for a full virtual PMU",
           {event}});
    } else if (grade.grade == "off") {
      findings.push_back({"unreliable-event",
                          fmt::format("{} is off by {:+.0f}% here", event, grade.error_percent.value_or(0)),
                          "so `whystall doctor --verify` found on " + grade.workload,
                          "",
                          {event}});
    }
  }
  return findings;
}

std::optional<std::pair<double, double>> twin_errors(const std::vector<TwinScore>& twins) {
  double sum = 0;
  double worst = 0;
  double count = 0;
  for (const TwinScore& twin : twins) {
    if (!twin.estimated_percent) continue;
    const double error = std::abs(*twin.estimated_percent - twin.true_percent);
    sum += error;
    worst = std::max(worst, error);
    ++count;
  }
  return count > 0 ? std::optional{std::pair{sum / count, worst}} : std::nullopt;
}

void cite(const Verification& verification, Result& result) {
  append(result.findings,
         grade_findings(verification.counters, result.method == "counters" ? nullptr : &result.counts));
  const auto errors = twin_errors(verification.twins);
  if (!errors || result.method != "sampled" || !has_values(result.breakdown)) return;
  std::erase_if(result.findings, [](const Finding& finding) { return finding.id == "unvalidated-cpu"; });
  result.findings.push_back(
      {"verified",
       fmt::format("on this machine the estimate is off by {:.0f} points on average, and {:.0f} at worst",
                   errors->first, errors->second),
       "so `whystall doctor --verify` found on its built-in workloads", ""});
}

void cite(const MemoryProfile& memory, Result& result) {
  for (Hotspot& spot : result.hotspots) {
    if (spot.cause != Cause::memory || !spot.observed.level) continue;
    auto level = std::ranges::find(memory.levels, upper(name(*spot.observed.level)), &MemoryProfile::CacheLevel::name);
    // A guest's neighbours can leave it nothing of a listed cache. The size of the data then picks the level.
    if (level == memory.levels.end() && spot.observed.footprint_bytes) {
      level = std::ranges::find_if(memory.levels, [&](const MemoryProfile::CacheLevel& each) {
        return each.bytes == 0 || static_cast<double>(each.bytes) >= *spot.observed.footprint_bytes;
      });
    }
    const auto single = std::ranges::find_if(memory.bandwidth, [](const MemoryProfile::Bandwidth& each) {
      return each.kind == "read" && each.threads == 1;
    });
    if (level == memory.levels.end() || level->ns <= 0) continue;
    if (spot.observed.situation == "streaming") {
      if (level->name == "DRAM" && single != memory.bandwidth.end())
        spot.advice += fmt::format(" Here one thread reads DRAM at {:.1f} GB/s at most.", single->gb_per_s);
      continue;
    }
    spot.advice += fmt::format(" Here a load from {} takes {:.0f} ns", level->name, level->ns);
    if (level->name == "DRAM" && memory.misses_in_flight)
      spot.advice += fmt::format(", and a core overlaps {:.0f} of them", *memory.misses_in_flight);
    spot.advice += ".";
  }
}

}  // namespace whystall
