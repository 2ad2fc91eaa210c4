#pragma once

#include <map>
#include <unordered_set>

#include "model/profile.hpp"
#include "replay/odometers.hpp"

namespace whystall {

// Reads the variables for a few milliseconds while their thread runs on another CPU. Returns its steps a second, or 0.
double watch_variables(std::span<const Odometer> variables, const ReadMemory& memory);

// Reads the registers at quick ticks of a timer, and drops those that give no rate. Returns steps a second, or 0.
double watch_registers(ThreadId id, std::vector<Odometer>& registers);

// Reads the registers of each thread's last replay in the samples that follow, for a pace over a longer time.
class PaceMeter {
 public:
  explicit PaceMeter(std::vector<Trace>& traces) : traces_{traces} {}

  void follow(const Trace& trace, std::vector<Odometer> registers);
  void note(const Sample& sample, CodeAddress address);

 private:
  struct Followed {
    double time_s = 0;  // of the trace
    u64 since_ns = 0;
    double expected = 0;  // the pace from quick ticks, if there is one
    std::vector<Odometer> registers;
    std::vector<std::vector<Leg>> legs;  // of each register
    std::unordered_set<CodeAddress> code{};
    std::optional<Registers> last{};
  };

  std::vector<Trace>& traces_;
  std::map<ThreadId, Followed> followed_;
};

}  // namespace whystall
