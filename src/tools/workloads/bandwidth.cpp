#include "tools/workloads/bandwidth.hpp"

#include <numeric>
#include <thread>
#include <utility>

#include "base/clock.hpp"
#include "os/affinity.hpp"

namespace whystall {
namespace {

constexpr std::size_t chunk_bytes = 64 * kib;

void wait_until(double time_s) {
  while (now_s() < time_s) {
  }
}

}  // namespace

Team::Team(std::vector<int> cpus, std::span<u8> memory) : cpus_{std::move(cpus)}, memory_{memory} {
  on_each([](std::size_t /*number*/, std::span<u8> slice) { std::memset(slice.data(), 0x5A, slice.size()); }, {});
}

void Team::on_each(const std::function<void(std::size_t, std::span<u8>)>& work,
                   const std::function<void()>& meanwhile) const {
  const std::size_t slice = memory_.size() / cpus_.size() / (2 * chunk_bytes) * (2 * chunk_bytes);
  std::vector<std::jthread> threads;
  for (std::size_t number = 0; number < cpus_.size(); ++number) {
    // A thread is born on its CPU, so it never has to wait for a turn on ours.
    const Pinning pinning{{cpus_[number]}};
    threads.emplace_back(work, number, memory_.subspan(number * slice, slice));
  }
  if (meanwhile) meanwhile();
}

double Team::run(const Load& load, const std::function<void()>& meanwhile) const {
  const double start_s = now_s() + 0.002 + 0.0003 * static_cast<double>(cpus_.size());
  const double end_s = start_s + load.seconds;
  std::vector<double> rates(cpus_.size());
  const auto stream = [&](std::size_t number, std::span<u8> slice) {
    const std::size_t range = load.copies ? slice.size() / 2 : slice.size();
    // Pauses between large chunks would load the memory in bursts.
    const std::size_t step = load.duty < 1 ? 8 * kib : chunk_bytes;
    // Leaves the CPU to the thread that starts the others.
    std::this_thread::sleep_for(std::chrono::duration<double>{start_s - now_s() - 0.0005});
    wait_until(start_s);
    u64 bytes = 0;
    double time_s = now_s();
    for (std::size_t at = 0; time_s < end_s || bytes == 0; at = (at + step) % range) {
      load.stream(&slice[at], &slice[load.copies ? range + at : at], step);
      bytes += load.copies ? 2 * step : step;
      const double before_s = std::exchange(time_s, now_s());
      if (load.duty < 1) wait_until(time_s += std::min(time_s - before_s, 1e-5) * (1 / load.duty - 1));
    }
    rates[number] = static_cast<double>(bytes) / (time_s - start_s) / 1e9;
  };
  on_each(stream, [&] {
    if (meanwhile) wait_until(start_s), meanwhile();
  });
  return std::accumulate(rates.begin(), rates.end(), 0.0);
}

}  // namespace whystall
