// Turns a trace into a table that says, for each of its instructions, which causes a sample there stands for.
#pragma once

#include "analyse/behaviour.hpp"
#include "analyse/loops.hpp"
#include "analyse/paces.hpp"
#include "analyse/shared_lines.hpp"
#include "analyse/trace_events.hpp"
#include "model/calibration.hpp"
#include "model/profile.hpp"
#include "simulate/pipeline.hpp"

namespace whystall {

struct SiteModel {
  DecodedSite site;
  Behaviour behaviour;
  double expected = 0;      // the share of the trace's samples that should land here
  std::size_t held_by = 0;  // the site that a sample here has mostly waited for
  // A long stall holds up retirement, so its samples pile up right behind it. These are the shares of a sample here
  // that removing each such cause would save.
  PerCause pinned;
  // The other causes slow a whole stretch of code. These shares, which sum to 1, divide the rest of a sample.
  PerCause spread;
  // This instruction's share of the blame for the trace's spread `branch` and `memory` time.
  double branch_blame = 0;
  double memory_blame = 0;
  double hazard_blame = 0;  // for its `l1` time; these sum to less than 1, and the rest stays where it was sampled
};

struct TraceModel {
  ThreadId id;
  double time_s = 0;
  double weight_s = 0;

  std::vector<SiteModel> sites;
  RegionId region{};

  double hazard_blame = 0;  // the sum of its sites'
  double steps = 0;
  PerCause cycles{};  // the model's, after the check against the real speed
  std::optional<MeasuredCost> measured{};
  double trust = 0;                   // 1 if the speed of such code was measured, and 0 if not
  double unexplained = 0;             // the share of the cycles that the model cannot account for
  std::optional<std::size_t> peer{};  // the nearest trace of like code
  PerTraceEvent events{};
  std::vector<LoopRange> loops{};
  Rivals rivals{};

  // What it takes to simulate the trace again.

  DecodedTrace decoded{};
  Conditions conditions{};
  PerCause factors{};  // by which the real speed moved the simulated cost of each cause
};

std::vector<TraceModel> model_traces(const Evidence& evidence, const Decoder& decoder, const Calibration& calibration);

// Of all the traces, joined.
std::vector<LoopRange> loops_of(const std::vector<TraceModel>& models);

}  // namespace whystall
