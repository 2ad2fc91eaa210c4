// The syntax of events, before anything is looked up.
#pragma once

#include "pmu/events/terms.hpp"

namespace whystall {

constexpr std::size_t spelling_limit = 4096;

// `table::head:suffix:suffix`, or `head/terms/suffix`, or bare terms.
struct Spelling {
  std::string table;  // libpfm4's PMU
  std::string head;   // a PMU or an event; empty before bare terms
  std::optional<std::vector<Term>> terms;
  std::vector<std::string> suffixes;
};

Expected<Spelling> parse_spelling(std::string_view text);

struct SpeltGroup {
  std::vector<std::string> members;
  bool is_group = false;  // written in braces
  std::string name{};     // before the braces
  std::string modifiers{};
};

// A list as -e takes it: `a,{b,c}:u,pmu/x=1,y=2/`.
Expected<std::vector<SpeltGroup>> parse_event_list(std::string_view text);

// perf's modifiers.
struct Modifiers {
  std::string letters;

  [[nodiscard]] bool has(char letter) const { return letters.find(letter) != std::string::npos; }
  // For u, k and h, and for G and H: naming any of a set leaves out the others.
  [[nodiscard]] bool excludes(char letter) const;
  [[nodiscard]] unsigned precision() const;
  // False if they are not all modifiers.
  [[nodiscard]] bool add(std::string_view more);
};

// Turns one of perf's, ocperf's or Intel's suffixes into modifiers or terms. False if it is none of them.
[[nodiscard]] bool apply_suffix(std::string_view suffix, Modifiers& modifiers, std::vector<Term>& terms);

}  // namespace whystall
