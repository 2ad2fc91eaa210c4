#pragma once

#include <map>

#include "model/data.hpp"

namespace whystall {

// The executable entries of a /proc/PID/maps file.
std::vector<Mapping> parse_maps(std::string_view text, pid_t process);
// Its readable ones.
DataMappings parse_data_maps(std::string_view text, pid_t process);

// Follows processes' mappings through /proc, where the kernel sends no records of them.
class MapFollower {
 public:
  // Adds the process's mappings to `events` if they may have changed, or if none of them holds `ip`.
  void refresh(ThreadId id, u64 image, u64 ip, std::vector<Event>& events);

 private:
  struct Known {
    u64 image = 0;
    double stale_at_s = 0;
    std::vector<Mapping> mappings;
  };

  std::map<pid_t, Known> processes_;
};

}  // namespace whystall
