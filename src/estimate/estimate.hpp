// Divides samples among causes and instructions.
#pragma once

#include "estimate/trace_model.hpp"

namespace whystall {

// One instruction's part in one cause.
struct Blame {
  CodeAddress address{};
  Cause cause = Cause::unknown;

  auto operator<=>(const Blame&) const = default;
};

struct Charge {
  double share = 0;  // of all the samples
  Instruction instruction;
  Behaviour behaviour;
  double footprint_bytes = 0;
  double footprint_weight = 0;  // the share charged by the trace that the footprint is from
};

struct Estimate {
  u64 samples = 0;
  PerCause shares;   // they sum to 1
  PerCause margins;  // 95% half-widths, from the choice of samples and traces
  PerLevel memory_shares;
  std::map<Blame, Charge> charges;
};

// How far a trace speaks for the samples at hand, from 0 to 1.
using Relevance = std::function<double(const TraceModel&)>;

class Estimator {
 public:
  Estimator(const Evidence& evidence, const CoreModel& core);

  // `samples` are the evidence's own, or a part of them.
  [[nodiscard]] Estimate estimate(const SampleCounts& samples, const Relevance& relevance = {}) const;
  [[nodiscard]] const std::vector<TraceModel>& models() const { return models_; }

 private:
  struct Occurrence {
    std::size_t trace = 0;
    std::size_t site = 0;
  };

  std::vector<TraceModel> models_;
  std::map<CodeAddress, std::vector<Occurrence>> occurrences_;
  std::set<CodeAddress> undecodable_;
};

// The 95% half-width of a share of so many samples.
double sampling_margin(double share, u64 samples);

}  // namespace whystall
