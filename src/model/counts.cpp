#include "model/counts.hpp"

namespace whystall {

void Period::add(const Period& other) {
  elapsed_s += other.elapsed_s;
  std::map<std::string, std::size_t> numbers;
  for (const ScopeCounts& scope : scopes) numbers.emplace(scope.label, numbers.size());
  for (const ScopeCounts& scope : other.scopes) {
    const auto same = numbers.find(scope.label);
    if (same == numbers.end()) scopes.push_back(scope);
    for (std::size_t counter = 0; same != numbers.end() && counter < scope.tallies.size(); ++counter)
      scopes[same->second].tallies[counter].add(scope.tallies[counter]);
  }
}

std::vector<Tally> Period::whole(std::size_t counters) const {
  std::vector<Tally> sums(counters);
  for (const ScopeCounts& scope : scopes) {
    for (std::size_t counter = 0; counter < counters; ++counter) sums[counter].add(scope.tallies[counter]);
  }
  return sums;
}

}  // namespace whystall
