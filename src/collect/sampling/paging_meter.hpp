#pragma once

#include "collect/sampling/task_tree.hpp"
#include "model/profile.hpp"

namespace whystall {

// Follows one run's page faults, resident memory and huge pages from scan to scan.
class PagingMeter {
 public:
  // Faults count only while `is_measuring`.
  void look(const TaskTree& tree, bool is_measuring, double now, Paging& paging);

 private:
  std::map<ThreadId, u64> faults_;
  double huge_due_s_ = 0;
  double huge_gap_s_ = 0.05;
};

}  // namespace whystall
