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

namespace {

// Empty if `memory` measured nothing that bears on it.
std::string citation_for(const MemoryProfile& memory, std::optional<Level> served_by,
                         std::optional<double> footprint_bytes, bool is_streaming) {
  auto level =
      std::ranges::find(memory.levels, served_by ? upper(name(*served_by)) : "", &MemoryProfile::CacheLevel::name);
  // A guest's neighbours can leave it nothing of a listed cache. The size of the data then picks the level.
  if (level == memory.levels.end() && footprint_bytes) {
    level = std::ranges::find_if(memory.levels, [&](const MemoryProfile::CacheLevel& each) {
      return each.bytes == 0 || static_cast<double>(each.bytes) >= *footprint_bytes;
    });
  }
  if (level == memory.levels.end() || level->ns <= 0) return {};
  if (is_streaming) {
    const auto single = std::ranges::find_if(memory.bandwidth, [](const MemoryProfile::Bandwidth& each) {
      return each.kind == "read" && each.threads == 1;
    });
    const bool is_known = level->name == "DRAM" && single != memory.bandwidth.end();
    return is_known ? fmt::format("Here one thread reads DRAM at {:.1f} GB/s at most.", single->gb_per_s) : "";
  }
  const bool overlaps = level->name == "DRAM" && memory.misses_in_flight;
  return fmt::format("Here a load from {} takes {:.0f} ns{}.", level->name, level->ns,
                     overlaps ? fmt::format(", and a core overlaps {:.0f} of them", *memory.misses_in_flight) : "");
}

}  // namespace

void cite(const MemoryProfile& memory, Result& result) {
  const auto add = [](std::string& text, const std::string& more) {
    text += (text.empty() || more.empty() ? "" : " ") + more;
  };
  for (Hotspot& spot : result.hotspots) {
    const Observed& observed = spot.observed;
    if (spot.cause == Cause::memory && observed.level)
      add(spot.advice,
          citation_for(memory, observed.level, observed.footprint_bytes, observed.situation == "streaming"));
  }
  for (Diagnosis& each : result.diagnoses) {
    const auto footprint = each.evidence.find("footprint_bytes");
    if (has_word("pointer-chase random-access bandwidth", each.mechanism) && footprint != each.evidence.end())
      add(each.seen, citation_for(memory, {}, footprint->second, each.mechanism == "bandwidth"));
  }
}

}  // namespace whystall
