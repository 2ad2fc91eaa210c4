// twins                        lists the pairs
// twins NAME                   prints the percent of the hard way's time that the easy way saves
// twins NAME hard|easy START   waits until START ms, works for a CPU second, and prints seconds a job and set-up ms
#include <algorithm>
#include <chrono>
#include <ctime>
#include <iostream>
#include <string>
#include <thread>

#include "pairs.hpp"

namespace {

double cpu_s() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double time_job(const twins::Job& job, double budget_s) {
  const double start_s = cpu_s();
  for (int done = 1;; ++done) {
    twins::u64 result = job();
    twins::opaque(result);
    if (const double spent_s = cpu_s() - start_s; spent_s >= budget_s) return spent_s / done;
  }
}

// The median of many short rounds, so that a noisy neighbour slows both ways alike.
void print_truth(const twins::Pair& pair) {
  const twins::Job hard = pair.make(true);
  const twins::Job easy = pair.make(false);
  std::vector<double> saved;
  while (saved.size() < 13) {
    const double hard_s = time_job(hard, 0.02);
    saved.push_back(100 - 100 * time_job(easy, 0.02) / hard_s);
  }
  std::ranges::sort(saved);
  std::cout << saved[saved.size() / 2] << '\n';
}

void work(const twins::Pair& pair, bool hard, int start_ms) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point launched = Clock::now();
  const twins::Job job = pair.make(hard);
  const auto ready = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - launched);
  std::this_thread::sleep_until(launched + std::chrono::milliseconds{start_ms});
  std::cout << time_job(job, 1) << ' ' << ready.count() << std::endl;
  std::quick_exit(0);  // freeing the data would be measured too
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  const std::vector<twins::Pair> all = twins::pairs();
  if (arguments.empty()) {
    for (const twins::Pair& pair : all) std::cout << pair.name << ' ' << pair.cause << ' ' << pair.unscored << '\n';
    return 0;
  }
  const auto pair = std::ranges::find(all, arguments[0], &twins::Pair::name);
  if (pair == all.end()) return 2;
  if (arguments.size() == 3) work(*pair, arguments[1] == "hard", std::stoi(arguments[2]));
  print_truth(*pair);
  return 0;
}
