// The analysis trusts a recording's numbers as indices and sizes, so those that come from a file are checked first.
#include <algorithm>

#include "model/recording_document.hpp"

namespace whystall {
namespace {

// Each is well above what collecting gives.
constexpr u64 largest_cache_bytes = 16 * 1024 * mib;
constexpr std::size_t most_recorded_traces = 256;
constexpr std::size_t most_recorded_slices = 4096;
constexpr std::size_t most_recorded_metrics = 10'000;
constexpr int longest_metric_chain = 128;

class Checker {
 public:
  [[nodiscard]] const std::optional<std::string>& fault() const { return fault_; }

  void check(const Recording& recording) {
    const bool has_tree = recording.counts && recording.counts->is_topdown();
    require(recording.profile || has_tree, "it has neither samples nor a tree from counters");
    require(recording.runs > 0, "it has no runs");
    const CacheSizes& caches = recording.machine.caches;
    require(std::max({caches.code_bytes, caches.l1_bytes, caches.l2_bytes, caches.l3_bytes}) <= largest_cache_bytes,
            "a cache's size is out of range");
    if (recording.profile) check(*recording.profile);
    if (recording.counts) check(*recording.counts);
  }

 private:
  bool require(bool holds, const char* otherwise) {
    if (!holds && !fault_) fault_ = otherwise;
    return holds;
  }

  void check(const Profile& profile) {
    const auto has_module = [&](CodeAddress address) {
      require(module_of(address) < profile.modules.size(), "an address is in a module that is not listed");
    };
    for (const auto& [address, weight] : profile.evidence.samples) has_module(address);
    for (const CallTree::Node& node : profile.calls.nodes) has_module(node.address);
    for (const Trace& trace : profile.evidence.traces) {
      for (const Site& site : trace.sites) has_module(site.address);
    }
    for (const EventSamples& samples : profile.event_samples) {
      for (const auto& [address, weight] : samples.weights) {
        has_module(address);
        require(weight > 0, "a sample has no weight");
      }
    }
    require(std::ranges::all_of(profile.runs_s, [](double seconds) { return seconds >= 0; }),
            "a run's time is negative");
    require(profile.evidence.traces.size() <= most_recorded_traces, "it has more traces than the limit of 256");
    require(std::max({profile.intervals.slices.size(), profile.phases.slices.size(), profile.threads.size(),
                      profile.regions.size()}) <= most_recorded_slices,
            "it has more intervals, threads or regions than the limit of 4,096");
    for (const Timeline* timeline : {&profile.intervals, &profile.phases})
      require(timeline->slices.empty() || timeline->width_s > 0, "its intervals have no length");
    for (const auto& [id, region] : profile.regions) require(region.lineage.size() <= 16, "regions nest too deeply");
    check(profile.calls);
  }

  void check(const CallTree& calls) {
    std::vector<std::size_t> depths(calls.nodes.size());
    for (std::size_t node = 1; node < calls.nodes.size(); ++node) {
      if (!require(calls.nodes[node].parent < node, "the call tree has a loop")) return;
      depths[node] = depths[calls.nodes[node].parent] + 1;
      require(depths[node] <= deepest_stack, "a stack is deeper than the limit of 127 frames");
    }
    for (const CallTree::Stack& stack : calls.stacks)
      require(stack.leaf > 0 && stack.leaf < calls.nodes.size(), "a stack is not in the call tree");
  }

  void check(const Counts& counts) {
    counters_ = counts.counters.size();
    require(counts.runs > 0 && counts.runs_per_pass > 0 && !counts.periods.empty(), "its counts have no runs");
    require(counts.tsc_counter.value_or(0) < counters_ || !counts.tsc_counter, "a counter is not listed");
    require(counts.batches.size() <= 32, "it has more batches than the limit of 32");
    for (const Batch& batch : counts.batches) require(batch.size() == counters_, "a batch lacks counters");
    for (const StatRow& row : counts.rows) {
      require(!row.blank.event.empty(), "a row has no event");
      check(row.parts);
    }
    for (const Period& period : counts.periods) check(period);
    for (const Period& period : counts.intervals) check(period);
    for (const auto& [name, period] : counts.regions) check(period);
    for (const MetricTree& tree : counts.trees) {
      require(tree.core < counts.core_types.size(), "a type of core is not listed");
      check(tree);
    }
  }

  void check(const std::vector<CounterTerm>& terms) {
    for (const CounterTerm& term : terms) require(term.counter < counters_, "a counter is not listed");
  }

  void check(const Period& period) {
    for (const ScopeCounts& scope : period.scopes)
      require(scope.tallies.size() == counters_ && scope.places.size() == counters_, "a reading lacks counters");
  }

  void check(const MetricTree& tree) {
    const std::size_t count = tree.metrics.size();
    require(!tree.stages.empty() && count <= most_recorded_metrics, "a tree has no stages, or too many metrics");
    for (const Stage& stage : tree.stages) {
      for (const std::size_t metric : stage.metrics) require(metric < count, "a metric is not listed");
      for (const MetricGroup& group : stage.groups) {
        require(!group.events.empty(), "a group has no events");
        for (const auto& [event, terms] : group.counters) {
          require(!terms.empty(), "an event has no counter");
          check(terms);
        }
      }
    }
    std::vector<int> chains(count);
    for (std::size_t metric = 0; metric < count && !fault_; ++metric) {
      require(tree.metrics[metric].parent.value_or(0) < count, "a metric is not listed");
      require(tree.metrics[metric].level >= 0 && tree.metrics[metric].level <= 64, "a node's level is out of range");
      chain_from(tree, metric, 0, chains);
    }
  }

  // The longest chain of metrics that this one's formula leads through. `chains` remembers it for each.
  int chain_from(const MetricTree& tree, std::size_t number, int depth, std::vector<int>& chains) {
    if (fault_ || !require(number < chains.size(), "a metric is not listed")) return 0;
    if (!require(depth + chains[number] <= longest_metric_chain, "metrics refer to one another in a loop")) return 0;
    if (chains[number] > 0) return chains[number];
    const BoundMetric& metric = tree.metrics[number];
    require(!metric.formula || metric.operands.size() == metric.formula->names().size(), "a formula lacks operands");
    int longest = 0;
    for (const Operand& operand : metric.operands) {
      if (operand.kind == Operand::Kind::metric)
        longest = std::max(longest, chain_from(tree, operand.number, depth + 1, chains));
    }
    return chains[number] = longest + 1;
  }

  std::optional<std::string> fault_;
  std::size_t counters_ = 0;
};

}  // namespace

std::optional<std::string> find_inconsistency(const Recording& recording) {
  Checker checker;
  checker.check(recording);
  return checker.fault();
}

}  // namespace whystall
