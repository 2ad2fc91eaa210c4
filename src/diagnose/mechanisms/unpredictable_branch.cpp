// A branch goes one way or the other with no pattern that the core can learn.
#include <cmath>

#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {
namespace {

// The instructions that run on only one side of a branch, before the two sides meet again.
struct Arms {
  std::vector<const Instruction*> instructions;
  bool are_short = false;
  bool leaves_loop = false;
};

Arms arms_of(const Examination& run, const CodeScope& scope, CodeAddress branch) {
  constexpr std::size_t longest_arms = 24;
  std::array<std::vector<const DecodedSite*>, 2> sides;  // not taken, and taken
  Arms arms;
  for (const Passage& passage : scope.passages) {
    const DecodedTrace& trace = run.models[passage.model].decoded;
    for (std::size_t i = 0; i + 1 < passage.moments.size(); ++i) {
      const Moment& moment = passage.moments[i];
      if (moment.address != branch) continue;
      arms.leaves_loop = arms.leaves_loop || passage.moments[i + 1].index != moment.index + 1;
      std::vector<const DecodedSite*>& side = sides[moment.step.taken ? 1 : 0];
      if (!side.empty() || moment.index + longest_arms + 1 >= trace.steps.size()) continue;
      for (const Step& step : std::span{trace.steps}.subspan(moment.index + 1U, longest_arms + 1))
        side.push_back(&trace.sites[step.site]);
    }
  }
  // In a loop each side soon runs into the other's code, so it is the meeting that both reach first.
  for (std::size_t i = 0; i < sides[0].size(); ++i) {
    const auto other = std::ranges::find(sides[1], sides[0][i]->address, &DecodedSite::address);
    if (other == sides[1].end() ||
        (arms.are_short && i + static_cast<std::size_t>(other - sides[1].begin()) >= arms.instructions.size()))
      continue;
    arms.are_short = true;
    arms.instructions.clear();
    for (const DecodedSite* site : std::span{sides[0]}.first(i)) arms.instructions.push_back(&site->instruction);
    for (const DecodedSite* site : std::span{sides[1].begin(), other}) arms.instructions.push_back(&site->instruction);
  }
  arms.are_short =
      arms.are_short && arms.instructions.size() <= longest_arms &&
      std::ranges::none_of(arms.instructions, [](const Instruction* each) {
        return each->is_call() || each->is_indirect() || each->flow == Flow::ret || each->work >= Work::divide;
      });
  return arms;
}

// Both arms then always run, and a variable that they update waits for the condition.
void make_branchless(const Examination& run, const Arms& arms, const Moment& moment, Altered& altered) {
  altered.trace.steps[moment.index].taken = false;
  altered.extra_cycles += static_cast<double>(arms.instructions.size()) / 2 / run.core.width;
  Instruction& select = altered.instruction_of(moment);
  select.flow = Flow::next;
  for (const Instruction* each : arms.instructions) {
    const u8 id = each->writes.ids[0];
    if (id == flags_register || !each->reads.contains(id)) continue;
    select.reads.add(id);
    select.writes.add(id);
    return;
  }
}

Candidate judge_branch(const Examination& run, const HotCode& hot, const std::set<CodeAddress>& sites) {
  const auto is_it = [&](const Moment& moment) { return sites.contains(moment.address); };
  const double executions = hot.scope.count(is_it);
  const double missed =
      hot.scope.count([&](const Moment& each) { return is_it(each) && each.step.mispredicted; }) / executions;
  const double taken = hot.scope.count([&](const Moment& each) { return is_it(each) && each.step.taken; }) / executions;
  const CodeAddress place = run.most_charged(sites, Cause::branch);
  Arms arms = arms_of(run, hot.scope, place);
  // A compiler may lay an if-else out as a loop within a loop. One that really loops mostly goes one way.
  if (arms.are_short && std::abs(taken - 0.5) < 0.2) arms.leaves_loop = false;
  arms.are_short = arms.are_short && !arms.leaves_loop;
  Candidate found{
      .mechanism = "unpredictable-branch",
      .variant = arms.are_short ? "short" : "long",
      .cause = Cause::branch,
      .place = place,
      .evidence = {
          {"miss_percent", 100 * missed}, {"taken_percent", 100 * taken}, {"penalty_cycles", run.core.mispredict}}};
  if (arms.are_short) found.evidence["arm_instructions"] = static_cast<double>(arms.instructions.size());
  if (arms.leaves_loop) found.variant = "exit";
  // Sorting needs a long loop with a small body, whose order may be free.
  if (!arms.are_short && (arms.leaves_loop || !hot.recurrences || missed < 0.15 || hot.scope.trips() < 32)) {
    found.seconds = run.charged_s(sites, Cause::branch);
    return found;
  }
  found.saving = run.trials.run(hot.scope, Cause::branch, 0.2, [&](const Passage& passage, Altered& altered) {
    for (const Moment& moment : passage.moments) {
      if (!is_it(moment)) continue;
      altered.trace.steps[moment.index].mispredicted = false;
      if (arms.are_short) make_branchless(run, arms, moment, altered);
    }
  });
  if (!arms.are_short && !hot.is_parallel()) found.saving->low = 0;
  return found;
}

}  // namespace

Candidates unpredictable_branch(const Examination& run, const HotCode& hot) {
  constexpr double least_share = 0.01;
  // An unrolled loop has the branch of one line several times.
  std::map<std::tuple<std::string, int, CodeAddress>, std::set<CodeAddress>> lines;
  for (const auto& [site, misses] : hot.scope.tally([](const Moment& each) {
         return each.step.mispredicted && !each.step.unobserved && each.instruction->flow == Flow::conditional;
       })) {
    const Frame& frame = run.code.locate(site).frames.front();
    lines[{frame.file, frame.line, frame.line > 0 ? CodeAddress{} : site}].insert(site);
  }
  Candidates found;
  for (const auto& [line, sites] : lines) {
    if (run.charged_s(sites, Cause::branch) >= least_share * run.time.user_s)
      found.push_back(judge_branch(run, hot, sites));
  }
  return found;
}

}  // namespace whystall
