#include <fmt/core.h>

#include <unistd.h>

#include "base/strings.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/kept.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "export/checkup_text.hpp"
#include "export/html.hpp"
#include "model/checkup_json.hpp"
#include "tools/workloads/memory_survey.hpp"

namespace whystall {
namespace {

constexpr std::string_view memory_head = R"(Measures this machine's memory: latency, caches, TLB, bandwidth and NUMA.

Usage: whystall memory [OPTIONS])";
constexpr std::string_view memory_tail = R"(Examples:
  whystall memory
  whystall memory --only latency,overlap --cost 7.5    how far ahead to prefetch
  taskset -c 4-7 whystall memory --only bandwidth --threads 1,4
  whystall memory --html memory.html

A full run keeps its figures, and `whystall run` then quotes them.)";

std::optional<u64> parse_size(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit = upper(trim(text.substr(digits)));
  const double number = parse_real(text.substr(0, digits)).value_or(0);
  const double factor = unit.empty()
                            ? 1
                            : (has_word("K KB KIB", unit)
                                   ? 0x1p10
                                   : (has_word("M MB MIB", unit) ? 0x1p20 : (has_word("G GB GIB", unit) ? 0x1p30 : 0)));
  return number * factor >= 0x1p20 && number * factor <= 0x1p40 ? std::optional{static_cast<u64>(number * factor)}
                                                                : std::nullopt;
}

SurveyOptions survey_options(Given& given) {
  SurveyOptions options;
  if (!given.operands.empty()) given.refuse("memory takes no argument");
  for (const std::string& part : given.list("only")) {
    if (!has_word(survey_parts, part))
      given.refuse(fmt::format("--only: '{}' is not one of {}", part, replace_all(survey_parts, " ", ", ")));
  }
  if (given.has("only")) options.parts = join(given.list("only"), " ") + (given.has("cost") ? " latency" : "");
  options.largest_bytes = parse_size(given.text("max-size").value_or(""));
  if (given.has("max-size") && !options.largest_bytes) given.refuse("--max-size takes a size from 1M to 1024G");
  for (const std::string& count : given.list("threads"))
    options.threads.push_back(parse_integer<int>(count).value_or(0));
  if (std::ranges::any_of(options.threads, [](int count) { return count < 1; }))
    given.refuse("--threads takes counts such as 1,2,8");
  if (given.has("cost")) options.loops_ns.clear();
  for (const std::string& cost : given.list("cost")) options.loops_ns.push_back(parse_real(cost).value_or(0));
  if (std::ranges::any_of(options.loops_ns, [](double ns) { return !(ns >= 0.1 && ns <= 1e6); }))
    given.refuse("--cost takes nanoseconds, from 0.1 on");
  if (given.has("quick")) options.pace = 0.1;
  return options;
}

int measure_memory(Given& given) {
  SurveyOptions options = survey_options(given);
  if (given.mistake) return complain(*given.mistake, exit_bad_usage);
  if (const std::optional<Problem> problem = check_outputs(given, "html")) return complain(*problem, exit_bad_usage);
  const Platform platform = platform_of(live_files());
  ProgressLine progress{given.has("quiet")};
  options.on_progress = [&](std::string_view text) { progress.show(text); };
  Expected<MemoryProfile> memory = survey_memory(platform, options);
  progress.clear();
  if (!memory) return complain(memory.problem(), exit_measuring_failed);
  const auto is_doubt = [](const Finding& finding) { return finding.id == "small-working-set"; };
  if (!given.has("only") && !memory->prefetch.empty() && std::ranges::none_of(memory->findings, is_doubt))
    keep(platform, *memory);
  const std::string json = memory_json(*memory);
  return deliver_outputs(
      given,
      {{"html", [&] { return html_page("memory", "Memory of " + memory->cpu, json, memory_text(*memory, {})); }}},
      given.has("json") ? json : memory_text(*memory, style_for(STDOUT_FILENO, given.has("verbose"))));
}

}  // namespace

int memory_command(std::vector<std::string> arguments) {
  const std::vector<Option> options{{"only", 0, "LIST", "of latency, tlb, overlap, bandwidth, loaded, cores and numa"},
                                    {"cost", 0, "NS,...", "the time of a loop's turn, for its prefetch distance"},
                                    {"threads", 0, "N,...", "for bandwidth (1, 2, 4 and so on)"},
                                    {"max-size", 0, "SIZE", "the largest working set, such as 2G"},
                                    {"quick", 0, "", "measure for a tenth of the time"},
                                    {"verbose", 'v', "", "show every size"},
                                    {"quiet", 'q', "", "show no progress"},
                                    {"html", 0, "FILE", "also write a page with the curves"},
                                    {"json", 0, "", "write JSON"}};
  return with_options({"whystall memory", memory_head, options, memory_tail},
                      with_default_output(std::move(arguments), "--html", ".html .htm"), measure_memory);
}

}  // namespace whystall
