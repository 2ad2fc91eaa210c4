#include "tools/workloads/chain.hpp"

#include <array>
#include <utility>

#include "base/clock.hpp"
#include "base/statistics.hpp"

namespace whystall {
namespace {

[[gnu::always_inline]] inline void* follow(void* at) { return *static_cast<void* volatile*>(at); }

// Batches are short, so that most of them escape interrupts and other tasks.
template <class Walk>
double median_step_ns(double seconds, Walk walk) {
  std::vector<double> times;
  std::size_t steps = 64;
  for (const double end_s = now_s() + seconds; times.size() < 5 || now_s() < end_s;) {
    const double start_s = now_s();
    walk(steps);
    const double length_s = now_s() - start_s;
    if (length_s >= 200e-6 || steps >= mib)
      times.push_back(1e9 * length_s / static_cast<double>(steps));
    else
      steps *= 2;
  }
  return median(std::move(times));
}

}  // namespace

Chain::Chain(std::span<u8> memory, std::size_t line_bytes)
    : memory_{memory}, line_bytes_{line_bytes}, at_{memory.data()} {
  *link(0) = link(0);
}

void** Chain::link(std::size_t number) const { return reinterpret_cast<void**>(memory_.data() + number * line_bytes_); }

void Chain::grow(std::size_t bytes) {
  for (const std::size_t wanted = std::min(bytes, memory_.size()) / line_bytes_; links_ < wanted; ++links_)
    *link(links_) = std::exchange(*link(static_cast<std::size_t>(dice_.below(links_))), link(links_));
}

void Chain::walk(std::size_t steps) {
  void* at = at_;
  for (std::size_t step = 0; step < steps; step += 8)
    at = follow(follow(follow(follow(follow(follow(follow(follow(at))))))));
  at_ = at;
}

double Chain::step_ns(double seconds) {
  return median_step_ns(seconds, [this](std::size_t steps) { walk(steps); });
}

double Chain::step_ns(double seconds, std::size_t walkers) {
  // They all keep the same pace, so one meets lines that another has fetched only if it starts close behind.
  std::array<void*, most_walkers> places{};
  for (void*& place : places) place = link(static_cast<std::size_t>(dice_.below(links_)));
  const std::span<void*> used = std::span{places}.first(walkers);
  const double round_ns = median_step_ns(seconds, [used](std::size_t steps) {
    for (std::size_t step = 0; step < steps; ++step) {
      for (void*& place : used) place = follow(place);
    }
  });
  return round_ns / static_cast<double>(walkers);
}

}  // namespace whystall
