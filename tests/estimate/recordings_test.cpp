// The estimator on real samples. tests/recordings/README.md says how they and their truths were taken.
#include <gtest/gtest.h>

#include <fstream>

#include "estimate/breakdown.hpp"
#include "support/recording.hpp"

namespace whystall {
namespace {

Recording recorded(const std::string& name) {
  std::ifstream file{WHYSTALL_RECORDINGS "/" + name + ".txt"};
  return read_recording(file);
}

Estimate estimate_of(const Recording& recording) {
  return Estimator{recording.evidence, core_model(recording.cpu, recording.caches)}.estimate(
      recording.evidence.samples);
}

TEST(Recordings, EstimatesAreNearTheMeasuredTruth) {
  struct Case {
    std::string name;
    Cause cause;
    double true_percent;
  };
  const std::vector<Case> cases{
      {"load-and-work-hard", Cause::memory, 87}, {"load-and-work-easy", Cause::memory, 0},
      {"memchr-hard", Cause::memory, 93},        {"memchr-easy", Cause::memory, 0},
      {"scatter-hard", Cause::memory, 85},       {"interpreter-hard", Cause::branch, 72},
      {"interpreter-easy", Cause::branch, 0},    {"sqrt-hard", Cause::arithmetic, 77},
      {"fence-hard", Cause::sync, 32},
  };
  for (const Case& each : cases) {
    const Estimate estimate = estimate_of(recorded(each.name));
    EXPECT_NEAR(estimate.shares.sum(), 1, 1e-9) << each.name;
    for (const Cause cause : {Cause::memory, Cause::branch, Cause::fetch, Cause::sync, Cause::arithmetic}) {
      const bool own = cause == each.cause && each.true_percent > 0;
      EXPECT_NEAR(100 * estimate.shares[cause], own ? each.true_percent : 0, own ? 15 : 5)
          << each.name << ": " << name(cause);
    }
  }
}

TEST(Recordings, TheLargestChargeSaysHowMemoryIsAccessed) {
  for (const auto& [file, pattern] : {std::pair{"load-and-work-hard", AccessPattern::scattered},
                                      {"memchr-hard", AccessPattern::streaming},
                                      {"scatter-hard", AccessPattern::stores}}) {
    const Estimate estimate = estimate_of(recorded(file));
    const auto& [blame, charge] =
        *std::ranges::max_element(estimate.charges, {}, [](const auto& entry) { return entry.second.share; });
    EXPECT_EQ(blame.cause, Cause::memory) << file;
    EXPECT_TRUE(charge.instruction.accesses_memory()) << file;
    EXPECT_EQ(charge.behaviour.patterns.largest(), pattern) << file;
  }
}

TEST(Recordings, SamplesThatNoTraceExplainsAreUnknown) {
  Recording recording = recorded("interpreter-hard");
  recording.evidence.samples[code_address(99, 0)] = total(recording.evidence.samples);
  EXPECT_NEAR(estimate_of(recording).shares[Cause::unknown], 0.5, 0.005);
  recording.evidence.traces.clear();
  for (const Node& node : breakdown_of(estimate_of(recording), 100)) {
    EXPECT_EQ(node.percent.has_value(), node.name == "unknown") << node.name;
  }
}

TEST(Recordings, MarginsGrowAsSamplesShrink) {
  Recording recording = recorded("interpreter-hard");
  const double many = estimate_of(recording).margins[Cause::branch];
  for (auto& [address, weight] : recording.evidence.samples) weight.samples /= 9;
  EXPECT_GT(estimate_of(recording).margins[Cause::branch], 2 * many);
  EXPECT_NEAR(sampling_margin(0.5, 9996), 0.0098, 1e-6);
}

}  // namespace
}  // namespace whystall
