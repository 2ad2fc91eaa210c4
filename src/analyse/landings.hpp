// Where timer samples should land, according to a simulated run of a trace.
#pragma once

#include "model/calibration.hpp"
#include "model/profile.hpp"
#include "simulate/pipeline.hpp"

namespace whystall {

using SimulatedRun = std::vector<Retirement>;

inline bool waits_for_memory(const Step& step) { return step.data != Reach::l1 || step.shared; }

// Bandwidth varies less between machines and programs than latency does.
inline void set_miss_scale(Conditions& conditions, double scale) {
  conditions.miss_scale = scale;
  conditions.stream_scale = std::min(scale, 2.0);
}

// Simulates the trace, then divides a part of each memory stall among the misses that overlap it.
SimulatedRun run_with_stalls(const DecodedTrace& trace, const Calibration& calibration, const Conditions& conditions);

struct Landing {
  std::size_t site = 0;
  double share = 0;
};

// The sites at which the time of one step is sampled.
std::array<Landing, 2> landings_after(const DecodedTrace& trace, std::size_t step, const Calibration& calibration);

// In cycles, for each site.
struct Landings {
  std::vector<double> all;
  std::vector<double> memory;
  double total = 0;
};

Landings landings_of(const DecodedTrace& trace, const SimulatedRun& run, const Calibration& calibration);

// What a miss really costs depends on TLBs, prefetchers and other programs, none of which a trace shows. This finds the
// `miss_scale` with which the model puts as many samples behind the misses as were seen there.
double fit_miss_scale(const DecodedTrace& trace, const Calibration& calibration, Conditions conditions,
                      const SampleCounts& samples);

}  // namespace whystall
