// Threads spin or sleep in the function that takes a lock, because another holds it.
#include "diagnose/mechanisms/mechanisms.hpp"

namespace whystall {
namespace {

constexpr std::size_t most_waiting_lines = 6;

struct LockTime {
  double user_s = 0;
  double kernel_s = 0;
  double asleep_s = 0;
  bool is_contended = false;
  const DataName* name = nullptr;
  std::map<CodeAddress, double> calls;
  std::map<CodeAddress, double> takers;  // without the calls that release it
};

// The functions that touch a line which other threads compete for.
std::set<CodeAddress> contended_functions(const Examination& run) {
  std::set<CodeAddress> functions;
  for (const TraceModel& model : run.models) {
    for (const SiteModel& site : model.rivals.by_line.empty() ? std::span<const SiteModel>{} : model.sites) {
      if (site.behaviour.patterns[AccessPattern::shared] > 0) functions.insert(run.code.function_of(site.site.address));
    }
  }
  return functions;
}

const DataName* argument_of(const Examination& run, CodeAddress call) {
  const auto found = run.profile.data.arguments.find(call);
  return found == run.profile.data.arguments.end() ? nullptr : &found->second;
}

bool is_lock_type(const DataName* name) { return name != nullptr && is_routine("lock-type", name->field_type); }

// The call into a lock's code. A stripped library may have no name for that, but then the argument's type tells.
std::optional<CodeAddress> call_for_lock(const Examination& run, const std::vector<CodeAddress>& calls) {
  bool is_in_lock = false;
  for (std::size_t depth = 0; depth < calls.size(); ++depth) {
    const std::string_view function = run.paths.name_at(calls[depth]);
    if (is_routine("other-wait", function)) return std::nullopt;
    if (is_lock_routine(function)) {
      is_in_lock = true;
    } else if (const Location& location = run.code.locate(calls[depth]);
               !location.in_system_library && (location.is_own_source() || location.frame().line == 0)) {
      const bool is_in_library = depth > 0 && run.code.locate(calls[depth - 1]).in_system_library;
      return is_in_lock || (is_in_library && is_lock_type(argument_of(run, calls[depth]))) ? std::optional{calls[depth]}
                                                                                           : std::nullopt;
    }
  }
  return std::nullopt;
}

// By the lock's name, or for want of one by the function that takes it.
std::map<std::string, LockTime> lock_times(const Examination& run) {
  const CallTree& tree = run.profile.calls;
  const std::set<CodeAddress> contended = contended_functions(run);
  std::map<std::string, LockTime> locks;
  for (const CallTree::Stack& stack : tree.stacks) {
    const bool is_user = stack.activity == Activity::user;
    if ((!is_user && stack.activity != Activity::system_call && stack.activity != Activity::lock) ||
        run.paths.allocator_node(stack.leaf) != 0)
      continue;
    const std::vector<CodeAddress> calls = tree.frames_of(stack.leaf);
    const std::optional<CodeAddress> call = call_for_lock(run, calls);
    if (!call) continue;
    // After a tail call, the argument would be another function's.
    const DataName* name = argument_of(run, *call);
    if (!is_lock_type(name) && run.code.locate(calls[0]).in_system_library) name = nullptr;
    std::string key = hex(static_cast<u64>(run.code.function_of(*call)));
    if (name != nullptr)
      key = name->fields.empty() || !name->type ? name->variable
                                                : run.profile.data.types.at(*name->type).name + " " + name->fields[0];
    LockTime& lock = locks[key];
    const double seconds = stack.seconds * run.scale_of(stack.activity);
    (is_user ? lock.user_s : stack.activity == Activity::lock ? lock.asleep_s : lock.kernel_s) += seconds;
    lock.is_contended = lock.is_contended || contended.contains(run.code.function_of(calls[0]));
    lock.name = lock.name != nullptr ? lock.name : name;
    lock.calls[*call] += seconds;
    const auto releases = [&](CodeAddress each) {
      return contains(run.paths.name_at(each), "unlock") || contains(run.paths.name_at(each), "wake");
    };
    if (std::none_of(calls.begin(), std::ranges::find(calls, *call), releases)) lock.takers[*call] += seconds;
  }
  return locks;
}

std::vector<SharingSide> waiting_lines(const Examination& run, const LockTime& lock) {
  std::vector<SharingSide> sides;
  for (const auto& [call, seconds] : lock.calls) {
    SharingSide side = side_at(run, call, lock.name);
    side.action = "waits";
    auto same =
        std::ranges::find_if(sides, [&](const SharingSide& each) { return place_text(each) == place_text(side); });
    if (same == sides.end()) same = sides.insert(same, std::move(side));
    same->seconds = same->seconds.value_or(0) + seconds;
  }
  std::ranges::stable_sort(sides, std::greater{}, &SharingSide::seconds);
  sides.resize(std::min(sides.size(), most_waiting_lines));
  return sides;
}

}  // namespace

Candidates lock_contention(const Examination& run) {
  Candidates found;
  for (const auto& [key, lock] : lock_times(run)) {
    // A free lock is taken without the kernel.
    if (!lock.is_contended && lock.kernel_s + lock.asleep_s < 0.1 * lock.user_s) continue;
    const double seconds = lock.user_s + lock.kernel_s;
    Candidate& each =
        found.emplace_back(Candidate{.mechanism = "true-sharing",
                                     .variant = "lock",
                                     .cause = lock.kernel_s > lock.user_s ? Cause::kernel : Cause::sync,
                                     .place = heaviest(lock.takers.empty() ? lock.calls : lock.takers),
                                     .evidence = {{"lock_percent", 100 * share(seconds, run.time.cpu_s())},
                                                  {"kernel_percent", 100 * share(lock.kernel_s, seconds)}},
                                     .seconds = seconds,
                                     .subject = key,
                                     .sides = waiting_lines(run, lock)});
    if (lock.name == nullptr) continue;
    each.data = {lock.name->variable, lock.name->type ? run.profile.data.types.at(*lock.name->type).name : "",
                 lock.name->fields};
    each.data->is_shared = true;
    each.terms["data"] = data_text(each.data->name, each.data->type, each.data->fields);
  }
  return found;
}

}  // namespace whystall
