#include "diagnose/outcomes.hpp"

#include <set>

namespace whystall {
namespace {

// An edit moves lines, and may rewrite this very one, so its function is enough.
bool is_same_diagnosis(const Diagnosis& before, const Diagnosis& after) {
  const bool is_everywhere = has_word("code-size unoptimised", before.mechanism);
  return before.mechanism == after.mechanism && (is_everywhere || before.frame.function == after.frame.function ||
                                                 (!before.source.empty() && before.source == after.source));
}

// In percent of the second's CPU time.
double still_promised(const Diagnosis& before, const std::vector<Diagnosis>& all_before,
                      const std::vector<Diagnosis>& all_after) {
  double left = 0;
  for (const Diagnosis& after : all_after) {
    const bool is_anothers =
        after.source != before.source && std::ranges::any_of(all_before, [&](const Diagnosis& other) {
          return other.mechanism == after.mechanism && other.source == after.source;
        });
    if (is_same_diagnosis(before, after) && !is_anothers) left = std::max(left, after.promised_percent());
  }
  return left;
}

}  // namespace

void add_outcomes(const Contender& first, Contender& second) {
  if (!first.profile || !second.profile || first.time.cpu_s() <= 0 || !second.time.knows_cpu) return;
  const double scale = second.time.cpu_s() / first.time.cpu_s();
  const double gained = 100 * (1 - scale);
  const std::vector<Diagnosis>& diagnoses = first.profile->diagnoses;
  std::set<std::size_t> counted;  // each stands for all that overlap it
  for (std::size_t i = 0; i < diagnoses.size(); ++i) {
    const Diagnosis& each = diagnoses[i];
    const double promised = each.promised_percent();
    const double left = scale * still_promised(each, diagnoses, second.profile->diagnoses);
    // A small one comes and goes by chance, and a run with no diagnoses says nothing. There the time must agree.
    const bool needs_proof = promised < 10 || second.profile->diagnoses.empty();
    if (!each.gain || promised < least_shown_gain_percent || (left == 0 && needs_proof && gained < promised / 2))
      continue;
    const bool is_resolved = left < promised / 3;
    second.outcomes.push_back({each, is_resolved, left});
    if (!is_resolved || !counted.insert(each.overlaps ? *each.overlaps : i).second) continue;
    Gain& sum = second.promised ? *second.promised : second.promised.emplace();
    for (double Gain::*part : {&Gain::percent, &Gain::low, &Gain::high})
      sum.*part = std::min(sum.*part + *each.gain.*part, 99.0);
  }
  if (!second.outcomes.empty()) second.gained_percent = gained;
}

}  // namespace whystall
