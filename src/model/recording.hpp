// All that was collected from a program. Everything after it is a pure function of this and of data/.
#pragma once

#include "model/calibration.hpp"
#include "model/checkup.hpp"
#include "model/counts.hpp"
#include "model/machine.hpp"
#include "model/perf_output.hpp"
#include "model/profile.hpp"

namespace whystall {

struct Recording {
  std::vector<std::string> command;  // empty if running processes were sampled
  int runs = 0;
  std::optional<int> exit_status;  // the first that was not 0
  int killed_by = 0;               // a signal
  bool interrupted = false;

  Machine machine;
  std::string host;
  std::optional<int> rank;  // in an MPI job
  std::optional<int> ranks;
  // What `doctor --verify` and `memory` had measured on the machine.
  std::optional<Verification> verification;
  std::optional<MemoryProfile> memory;
  std::optional<MeasuredCore> core;

  std::optional<Profile> profile;
  std::optional<Counts> counts;
  // Another tool's output. It is not written to a file, since its text is that file already.
  std::optional<PerfOutput> pasted;

  std::vector<Finding> why_no_tree;  // from counters
  std::vector<Finding> notes;        // on the options and the catalogs
};

}  // namespace whystall
