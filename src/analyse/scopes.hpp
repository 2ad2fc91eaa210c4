// Divides the traces among the loops and functions that run them, so that each can be examined by itself.
#pragma once

#include "analyse/code_map.hpp"
#include "analyse/estimate.hpp"

namespace whystall {

// One step of a trace, with all that is known of it.
struct Moment {
  u16 index = 0;  // in its trace
  u16 visit = 0;  // counts the times that the scope was entered
  u16 iteration = 0;
  u8 depth = 0;  // of calls below the scope
  Step step;
  StepHazard hazard;
  CodeAddress address{};
  u64 data = 0;  // 0 if it has no address
  const Instruction* instruction = nullptr;

  [[nodiscard]] bool misses() const { return step.data != Reach::l1; }
};

// What one trace shows of a scope.
struct Passage {
  std::size_t model = 0;
  double share = 0;  // of the user time
  std::vector<Moment> moments{};

  [[nodiscard]] double iterations() const { return std::max(moments.back().iteration - moments.front().iteration, 1); }
};

// A loop, or the rest of a function, with the short calls that it makes but without the loops inside it.
struct CodeScope {
  CodeAddress start{};
  std::optional<LoopRange> loop{};
  std::optional<LoopRange> outer_loop{};
  bool is_innermost = false;  // a loop that runs from iteration to iteration with no other scope between
  double share = 0;
  std::vector<Passage> passages{};  // a few, the heaviest first

  [[nodiscard]] double count(auto matches) const {
    double found = 0;
    for (const Passage& passage : passages)
      found += static_cast<double>(std::ranges::count_if(passage.moments, matches));
    return found;
  }
  // How often each instruction matches.
  [[nodiscard]] std::map<CodeAddress, double> tally(auto matches) const {
    std::map<CodeAddress, double> found;
    for (const Passage& passage : passages) {
      for (const Moment& moment : passage.moments) {
        if (std::invoke(matches, moment)) found[moment.address] += 1;
      }
    }
    return found;
  }
  // For a function these are its calls.
  [[nodiscard]] double iterations() const;
  [[nodiscard]] double steps() const;
  // The mean iterations of a visit. It is too low where visits outlast the traces.
  [[nodiscard]] double trips() const;
  // Null if no passage has it.
  [[nodiscard]] const Instruction* instruction_at(CodeAddress address) const;
};

class Scopes {
 public:
  Scopes(const std::vector<TraceModel>& models, const Estimate& estimate, const CodeMap& code);

  // The starts of those with at least so much of the time, the heaviest first.
  [[nodiscard]] std::vector<CodeAddress> hottest(double least_share, std::size_t most) const;
  // Built on demand, since it takes megabytes.
  [[nodiscard]] CodeScope scope_at(CodeAddress start) const;

 private:
  struct Owner {
    CodeAddress start{};
    u8 depth = 0;
  };

  [[nodiscard]] std::vector<Owner> owners_in(const DecodedTrace& trace) const;
  [[nodiscard]] Passage passage_in(std::size_t model, const CodeScope& scope) const;

  const std::vector<TraceModel>& models_;
  const CodeMap& code_;
  std::vector<LoopRange> loops_;
  LoopNests nests_;
  std::map<CodeAddress, std::map<std::size_t, double>> shares_;  // by scope and model
};

}  // namespace whystall
