// Independent iterations go through arrays with narrower operations than the machine has.
#include <utility>
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {
namespace {

constexpr u64 narrowest_vector_bytes = 16;

bool defies_vectors(const Moment& moment) {
  const Instruction& instruction = *moment.instruction;
  return moment.depth > 0 || moment.hazard.kind == Hazard::denormal || instruction.is_indirect() ||
         instruction.work > Work::divide || (instruction.work == Work::divide && !instruction.writes_vector());
}

// The conditional branches that test what a stream loaded.
std::set<CodeAddress> branches_on_data(const HotCode& hot) {
  std::set<CodeAddress> loads;
  for (const AccessStream& stream : hot.accesses.streams) {
    if (stream.step_bytes > 0) loads.insert(stream.sites.begin(), stream.sites.end());
  }
  std::set<CodeAddress> branches;
  std::array<bool, register_count> has_data{};
  for (const Moment& moment : hot.scope.passages.front().moments) {
    const Instruction& instruction = *moment.instruction;
    bool is_data = instruction.memory.reads && loads.contains(moment.address);
    for (const u8 id : instruction.reads.ids) is_data = is_data || has_data[id];
    for (const u8 id : instruction.writes.ids) has_data[id] = is_data && id != no_register;
    if (is_data && instruction.flow == Flow::conditional) branches.insert(moment.address);
  }
  return branches;
}

// What seems to have stopped the compiler.
std::string_view obstacle_in(const HotCode& hot) {
  const LoopRange& loop = hot.scope.loop.value();
  const std::set<CodeAddress> branches = branches_on_data(hot);
  if (std::ranges::any_of(branches, [&](CodeAddress branch) {
        return branch == loop.last || !loop.holds(branch + hot.scope.instruction_at(branch)->target);
      }))
    return "exit";
  if (!branches.empty()) return "branch";
  const Recurrence* sum = hot.recurrence(Recurrence::Kind::reduction);
  if (sum != nullptr && hot.scope.instruction_at(sum->link.first)->work == Work::floating) return "sum";
  const std::vector<AccessStream>& streams = hot.accesses.streams;
  return streams.size() > 1 && std::ranges::any_of(streams, &AccessStream::stores) ? "aliasing" : "plain";
}

// One iteration in so many does the work of all. The misses stay, and so does what vectors do no faster.
void vectorise(const Passage& passage, double kept_share, bool has_long_elements, Altered& altered) {
  Every is_due{kept_share};
  Every divides{0.5};
  bool is_kept = true;
  u16 iteration = 0;
  for (const Moment& moment : passage.moments) {
    if (std::exchange(iteration, moment.iteration) != moment.iteration) is_kept = is_due();
    const Work work = moment.instruction->work;
    const bool stays = moment.misses() || moment.step.mispredicted || (work == Work::multiply && has_long_elements) ||
                       (work == Work::divide && divides());
    if (!is_kept && !stays) altered.what_if.edit(moment.index, Edit::removed);
  }
}

}  // namespace

Candidates scalar_loop(const Examination& run, const HotCode& hot) {
  const CodeScope& scope = hot.scope;
  if (!hot.is_parallel() || !hot.accesses.are_all_steady || scope.count(defies_vectors) > 0 ||
      scope.count([](const Moment& each) { return each.step.mispredicted; }) > 0.05 * scope.iterations())
    return {};
  const AccessStream* widest = nullptr;
  for (const AccessStream& stream : hot.accesses.streams) {
    if (stream.step_bytes == 0) continue;
    if (stream.used_bytes < stream.step_bytes) return {};
    if (widest == nullptr ||
        std::pair{stream.widest_bytes, stream.stores} > std::pair{widest->widest_bytes, widest->stores})
      widest = &stream;
  }
  if (widest == nullptr) return {};
  const CodeAddress place = run.most_charged(widest->sites, Cause::executing);
  const Origin origin = origin_of(run.code, place);
  if (has_word("go jit", origin.language)) return {};  // no flag or keyword makes their compilers vectorise
  const u64 machine_bytes = run.recording.machine.vector_bytes;
  const bool could_be_wider = origin.lacks_march() && machine_bytes > narrowest_vector_bytes;
  // A vector loop that widens its elements loads less than a whole vector.
  const bool is_vector = widest->widest_bytes >= narrowest_vector_bytes || scope.count([](const Moment& each) {
    return each.instruction->is_packed;
  }) >= scope.iterations() / 2;
  const u64 operation_bytes = std::max(widest->widest_bytes, is_vector ? narrowest_vector_bytes : 1);
  if (is_vector && (!could_be_wider || operation_bytes >= machine_bytes)) return {};

  const bool has_wide_vectors = is_vector || (origin.knows_flags() && !origin.lacks_march());
  const double lanes = share(has_wide_vectors ? machine_bytes : narrowest_vector_bytes, operation_bytes);
  // Vectors need a few instructions more, and the last elements of each visit go one by one.
  const double kept = 1.2 / lanes + std::min(lanes / 2 / (scope.trips() * static_cast<double>(widest->elements)), 1.0);
  if (kept >= 0.9) return {};
  Candidate found{.mechanism = "scalar-loop",
                  .variant = is_vector ? "narrow" : obstacle_in(hot),
                  .place = place,
                  .evidence = {{"operation_bytes", static_cast<double>(operation_bytes)},
                               {"vector_bytes", static_cast<double>(machine_bytes)},
                               {"lanes", lanes}},
                  .terms = {{"level", origin.level().value_or("")}}};
  found.saving = run.trials.run(scope, Cause::executing, 0.25, [&](const Passage& passage, Altered& altered) {
    vectorise(passage, kept, widest->widest_bytes == 8, altered);
  });
  if (is_vector) return {found};
  if (origin.producer.starts_with("GNU") && has_word("-O -O1 -O2 -Os -Og", origin.level().value_or("?")) &&
      !has_word(origin.producer, "-ftree-vectorize"))
    found.remarks.emplace_back("level");
  if (could_be_wider) found.remarks.emplace_back("march");
  return {found};
}

}  // namespace whystall
