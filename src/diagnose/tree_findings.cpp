#include "diagnose/tree_findings.hpp"

#include <fmt/core.h>
#include "base/text.hpp"
#include "pmu/metrics/bottleneck.hpp"

namespace whystall {
namespace {

constexpr double largest_safe_shift = 10;

Finding whole_cores_finding(double others_s, double own_s) {
  const bool is_spoilt = others_s > 0.25 * own_s + 0.1;
  return {is_spoilt ? "other-work" : "per-core",
          is_spoilt ? fmt::format("the tree includes {} of other programs' work", format_seconds(others_s))
                    : "whole cores were counted",
          "before Ice Lake the formulas need both threads of a core, and so take in all that runs on them",
          "--thread counts only this program, as an estimate"};
}

}  // namespace

std::vector<Finding> tree_findings(const std::vector<Node>& tree) {
  Finding range{"impossible-value", "some nodes are outside their range, and play no part in the verdict",
                "their formulas assume usual costs, or their events saw different phases",
                "a longer run or --no-multiplex helps with the phases"};
  Finding coverage{"too-short", "some nodes rest on too little counting, and play no part in the verdict",
                   "their events had a counter for less than a millisecond, or never",
                   "run for longer, pool runs with -r, ask for fewer levels, or use --no-multiplex"};
  for (const Node& node : tree) {
    if (node.doubt != Doubt::none) (node.doubt == Doubt::out_of_range ? range : coverage).events.push_back(node.name);
  }
  std::vector<Finding> findings{range, coverage};
  std::erase_if(findings, [](const Finding& finding) { return finding.events.empty(); });
  if (find_bottleneck(tree).tie)
    findings.push_back({"too-close", "no single node stands out at some level",
                        "the margins of the largest two overlap",
                        "run for longer, or use --no-multiplex; both may matter"});
  return findings;
}

std::vector<Finding> topdown_findings(const Counts& counts, const Topdown& topdown, const Times& time) {
  std::vector<Finding> all = counts.notes;
  for (const Part& type : topdown.types) {
    if (type.cpu_s > 0) append(all, tree_findings(type.breakdown));
  }
  for (const MetricValue& metric : topdown.types.front().metrics) {
    if (!metric.value)
      all.push_back({"not-computed",
                     "some metrics have no value",
                     "their formulas divide by zero, or their events never got a counter",
                     "",
                     {metric.name}});
  }
  if (std::ranges::none_of(topdown.types, [](const Part& type) { return type.cpu_s > 0; }))
    all.push_back({"too-short", "nothing was counted", "the program did not run while the counters were on", ""});
  if (topdown.phase_shift > largest_safe_shift)
    all.push_back({"phases", "the deeper levels may not hold for the whole run",
                   fmt::format("each was measured for a part of it, in which level 1 differed by up to {:.0f} points",
                               topdown.phase_shift),
                   "-l 3 measures them all throughout, and -I 1000 shows the phases"});
  if (counts.runs_per_pass > 1)
    all.push_back({"reruns",
                   fmt::format("the events come from {} separate runs", std::min(counts.runs, counts.runs_per_pass)),
                   "nothing took turns, so the nodes are right only if every run does the same", ""});
  const bool has_tree = has_values(topdown.types.front().breakdown);
  if (has_tree && time.spinning_s > 0.05 * time.cpu_s())
    all.push_back({"counts-spinning", "the tree includes the time spent inside the MPI library",
                   "counters cannot leave it out, and spinning looks like work to them",
                   "--method sampled gives the causes of the rest alone"});
  if (has_tree && counts.cores_busy_s)
    all.push_back(whole_cores_finding(*counts.cores_busy_s / counts.runs - time.cpu_s(), time.cpu_s()));
  std::vector<Finding> findings;
  for (const Finding& finding : all) add_finding(findings, finding);
  return findings;
}

}  // namespace whystall
