#include "cli/stat_exact.hpp"

#include "base/files.hpp"
#include "cli/console.hpp"
#include "cli/stat_printer.hpp"
#include "diagnose/verdict.hpp"
#include "model/result_document.hpp"
#include "tools/valgrind.hpp"

namespace whystall {
namespace {

Result exact_result(const StatRequest& request, const StatTable& table, std::optional<int> exit_status) {
  Result result;
  result.method = "counters";
  result.command = request.command;
  result.exit_status = exit_status;
  result.sampling.sampler = "none";
  result.runs_s = table.runs_s;
  result.time = {.elapsed_s = table.elapsed_s(), .knows_cpu = false, .knows_waiting = false};
  result.verdict = no_verdict_from_counts();
  result.counts = table.rows;
  result.findings = table.findings;
  return result;
}

}  // namespace

int count_exactly(Given& given, const StatRequest& request) {
  if (const auto problem = given.has("save") ? check_writable(given.text("save").value()) : std::nullopt)
    return complain(*problem, exit_bad_usage);
  Expected<StatPrinter> printer = StatPrinter::open(given, request.style, false);
  if (!printer) return complain(printer.problem(), exit_bad_usage);
  return status_of(Supervisor::in_place([&](Supervisor& supervisor) {
    const ExactRun run = run_under_valgrind(supervisor, {request.command});
    if (run.ending.failure) return status_of(*run.ending.failure);
    StatTable table{{run.instructions}, {run.ending.elapsed_s}};
    table.rows[0].enabled_ns = table.rows[0].running_ns = static_cast<u64>(run.ending.elapsed_s * 1e9);
    table.findings.push_back({"under-valgrind", "the time is not the program's own", "it ran under Valgrind",
                              "the C library picks other routines there if the CPU has AVX-512, which Valgrind hides"});
    if (run.ending.interrupted)
      table.findings.push_back({"interrupted", "the run was cut short", "the count is of a part of it", ""});
    printer->summary(table);
    std::optional<Problem> problem = printer->finish();
    if (!problem && given.has("save"))
      problem =
          write_file(given.text("save").value(), result_document(exact_result(request, table, run.ending.exit_status)));
    return problem ? complain(*problem, exit_measuring_failed) : run.ending.exit_status.value();
  }));
}

}  // namespace whystall
