#pragma once

#include "collect/sampling/task_tree.hpp"
#include "model/profile.hpp"

namespace whystall {

// Follows one run's page faults, resident memory and huge pages from scan to scan.
class PagingMeter {
 public:
  explicit PagingMeter(bool is_attached) : skips_first_look_{is_attached} {}

  // Faults count only while `is_measuring`.
  void look(const TaskTree& tree, bool is_measuring, double now, Paging& paging);

 private:
  struct Seen {
    u64 faults = 0;
    u64 peak_bytes = 0;
  };

  bool skips_first_look_;
  std::map<ThreadId, Seen> seen_;
  u64 peak_bytes_ = 0;  // of each process, summed
  double huge_due_s_ = 0;
  double huge_gap_s_ = 0.05;
};

}  // namespace whystall
