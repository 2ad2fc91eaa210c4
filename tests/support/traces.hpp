// Traces of small x86-64 loops, written by hand.
#pragma once

#include <functional>

#include "simulate/decoded.hpp"

namespace whystall {

struct LoopLine {
  std::vector<u8> code;
  std::function<u64(u64 turn)> address{};
  Step step{};
};

inline Trace trace_of_loop(const std::vector<LoopLine>& lines, u64 turns = 1000) {
  Trace trace{.id = {}, .weight_s = 1, .sites = {}, .steps = {}};
  CodeAddress address = code_address(1, 0);
  for (const LoopLine& line : lines) {
    Site& site = trace.sites.emplace_back(Site{address, {{}, static_cast<u8>(line.code.size())}});
    std::ranges::copy(line.code, site.code.storage.begin());
    address = address + site.code.length;
  }
  for (std::size_t i = 0; i < turns * lines.size(); ++i) {
    const LoopLine& line = lines[i % lines.size()];
    Step& step = trace.steps.emplace_back(line.step);
    step.site = static_cast<u16>(i % lines.size());
    step.has_address = static_cast<bool>(line.address);
    if (line.address) trace.addresses.push_back(line.address(i / lines.size()));
  }
  return trace;
}

}  // namespace whystall
