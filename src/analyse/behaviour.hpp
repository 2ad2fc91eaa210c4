#pragma once

#include "model/profile.hpp"
#include "model/result.hpp"
#include "simulate/pipeline.hpp"

namespace whystall {

// What one instruction did, as counts of its executions.
struct Behaviour {
  double executions = 0;
  double taken = 0;
  double mispredicted = 0;
  EnumArray<AccessPattern, 6> patterns;  // of the accesses that waited for memory
  PerLevel levels;                       // of those, too
  EnumArray<Hazard, 7> hazards;

  void add(const Behaviour& other, double factor) {
    executions += other.executions * factor;
    taken += other.taken * factor;
    mispredicted += other.mispredicted * factor;
    patterns.add(other.patterns, factor);
    levels.add(other.levels, factor);
    hazards.add(other.hazards, factor);
  }
};

// One for each of the trace's sites.
std::vector<Behaviour> behaviour_in(const DecodedTrace& trace, const Conditions& conditions);

}  // namespace whystall
