// The rows of `stat`, and the counters behind them.
#pragma once

#include "counting/plan.hpp"
#include "result/count.hpp"

namespace whystall {

struct StatRow {
  struct Part {
    std::size_t counter;
    double factor;
  };

  Count blank;  // all that is known before counting
  std::string input;
  std::vector<Part> parts;  // none for a tool's event
  Basis basis = Basis::direct;
};

struct StatPlan {
  CounterPlan counters;
  std::vector<StatRow> rows;
  std::vector<Finding> notes;         // on the events as they were resolved
  std::vector<std::string> left_out;  // stall events for which there was no counter
};

struct StatChoice {
  struct List {
    std::string events;
    std::vector<std::string> cgroups{};  // of a -G that stands at this place, if there are no events
  };

  std::vector<List> lists;
  bool uses_defaults = true;
  int detail = 0;
  bool adds_stalls = true;  // to the defaults
  bool uses_models = true;
  bool is_cpu_wide = false;
  bool as_one_group = false;
  bool merges_units = true;
  bool merges_core_types = false;
  std::string modes;  // u or k for events that name neither
};

Expected<StatPlan> plan_stat(Sources& sources, const StatChoice& choice);

}  // namespace whystall
