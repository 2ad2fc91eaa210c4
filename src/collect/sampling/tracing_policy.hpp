#pragma once

#include <map>
#include "model/profile.hpp"

namespace whystall {

// Whether it is setuid or setgid, or has file capabilities.
bool is_privileged(const std::string& program);

// What /proc says of a thread's system calls so far.
struct CallCounts {
  u64 blocked = 0;  // voluntary context switches
  u64 reads = 0;
  u64 read_bytes = 0;
  u64 writes = 0;
  u64 written_bytes = 0;
};

// Decides which threads may be stopped, and when.
class TracingPolicy {
 public:
  explicit TracingPolicy(bool allows_ptrace);

  // By a timer's signal, which only ever stops a thread in user mode.
  bool may_hold(ThreadId id);
  // By PTRACE_INTERRUPT, which stops it anywhere. So it must look as if it is making no call that could be cut short,
  // judging by what it did since the last time that this was asked.
  bool may_interrupt(ThreadId id);
  // A stop of ours, in user mode or in that call.
  void note_stop(ThreadId id, std::optional<long> system_call);
  // A thread that was found asleep.
  void note_asleep(ThreadId id);

  void note(const std::string& program, Untraceable why) { spared_[program] = why; }
  // The programs that were left alone.
  [[nodiscard]] const std::map<std::string, Untraceable>& spared() const { return spared_; }

 private:
  struct History {
    CallCounts counts;
    double asked_s = 0;
    double watched_until_s = 0;
    double spared_until_s = 0;
    double spared_for_s = 0;  // after the last stop inside a call
    double blocked_s = 0;     // when it was last seen to have blocked
    double wrote_much_s = 0;  // and to have made large writes
    double devices_checked_s = 0;
    bool has_device = false;
    bool has_blocked_signals = false;
  };

  History& history_of(ThreadId id);
  bool may_trace(ThreadId id, std::string_view status, bool has_blocked);
  void spare(ThreadId id, Untraceable why);

  bool allows_ptrace_;
  std::pair<u64, u64> own_seccomp_;  // the mode, and the number of filters
  std::map<std::tuple<dev_t, ino_t, time_t>, bool> is_traceable_;
  std::map<std::string, Untraceable> spared_;
  std::map<ThreadId, History> histories_;
};

}  // namespace whystall
