#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <tuple>

#include "model/profile.hpp"

namespace whystall {

// Whether it is setuid or setgid, or has file capabilities.
bool is_privileged(const std::string& program);

class TracingPolicy {
 public:
  bool may_trace(pid_t process);
  void note(const std::string& program, Untraceable why) { spared_[program] = why; }
  // The programs that were left alone.
  [[nodiscard]] const std::map<std::string, Untraceable>& spared() const { return spared_; }

 private:
  std::map<std::tuple<dev_t, ino_t, time_t>, bool> verdicts_;
  std::map<std::string, Untraceable> spared_;
};

}  // namespace whystall
