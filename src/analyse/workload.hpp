// The time of many results together, and how they differ.
#pragma once

#include "analyse/breakdown.hpp"

namespace whystall {

// The CPU time of a rank, a host or a whole job.
struct Workload {
  std::string scope;
  PerCause seconds{};
  PerCause variances{};  // of the seconds
  PerLevel memory_s{};
  u64 samples = 0;
  PerCause model_margins_s{};  // many results do not average these out

  void add(const Workload& other);
};

Workload workload_of(const Result& result, std::string scope);
// By CPU time alone, so that a rank which sleeps does not outweigh those that work.
Times times_of(const Workload& work);
// Of its user time.
Shares shares_of(const Workload& work);

// The range of each cause among ranks or hosts, and those that stand out.
std::vector<Job::Spread> spread_of(const std::vector<Workload>& all);
std::vector<Job::Outlier> outliers_of(const std::vector<Workload>& all);

}  // namespace whystall
