// record TRACES STEPS [the options of `whystall run`] --save FILE COMMAND
// Saves the evidence of a run for tests/recordings, cut down to the last TRACES traces of STEPS steps each.
#include <fstream>
#include <iostream>

#include "base/files.hpp"
#include "cli/arguments.hpp"
#include "measure/measure.hpp"
#include "support/recording.hpp"

namespace whystall {
namespace {

int record(const RunRequest& request, std::size_t most_traces, std::size_t most_steps, Front& front) {
  const Machine machine = read_machine(read_or_empty);
  Gathering gathering{request.measure, machine};
  if (gather(request.measure, machine, front, gathering)) return 1;
  Recording recording{machine.cpu, machine.caches, std::move(gathering.profile.evidence)};
  std::vector<Trace>& traces = recording.evidence.traces;
  traces.erase(traces.begin(), traces.end() - static_cast<std::ptrdiff_t>(std::min(traces.size(), most_traces)));
  for (Trace& trace : traces) {
    trace.steps.resize(std::min(trace.steps.size(), most_steps));
    trace.sites.resize(std::ranges::max(trace.steps, {}, &Step::site).site + 1U);
  }
  std::ofstream out{request.save_path.value_or("")};
  write_recording(out, recording);
  return out ? 0 : 1;
}

}  // namespace
}  // namespace whystall

int main(int argc, char** argv) try {
  using namespace whystall;
  if (argc < 4) return 2;
  const auto request = std::get<RunRequest>(parse_arguments({argv + 3, argv + argc}));
  const Expected<int> status =
      run_behind_front([&](Front& front) { return record(request, std::stoul(argv[1]), std::stoul(argv[2]), front); });
  return status ? *status : 1;
} catch (const std::exception& error) {
  std::cerr << "record: " << error.what() << '\n';
  return 2;
}
